"""Molecules as numbers, by RDKit: descriptors of the whole, and a fingerprint of its parts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError

# By our name and RDKit's.
_DESCRIPTORS = {
    "weight": "MolWt",
    "logP": "MolLogP",
    "refractivity": "MolMR",
    "polar area": "TPSA",
    "donors": "NumHDonors",
    "acceptors": "NumHAcceptors",
    "rotatable bonds": "NumRotatableBonds",
    "rings": "RingCount",
    "aromatic rings": "NumAromaticRings",
    "aliphatic rings": "NumAliphaticRings",
    "sp3 share": "FractionCSP3",
    "heavy atoms": "HeavyAtomCount",
    "heteroatoms": "NumHeteroatoms",
    "NH and OH": "NHOHCount",
}
# Groups that carry a charge in water, which the descriptors above do not see: oxoacids and tetrazoles; aliphatic amines.
_GROUPS = {
    "acids": "[$([OX2H1,OX1-][CX3,SX4,PX4]=O),$([nH]1nnnc1),$([nH]1nncn1)]",
    "bases": "[NX3;!$(N-[!#6]);!$(N-a);!$(N-C=,#*)]",
}
DESCRIPTOR_NAMES = (*_DESCRIPTORS, *_GROUPS)
FINGERPRINT_SIZE = 512
_NEON = 10


class Chemistry:
    """A molecule is what `parse` returns."""

    def __init__(self) -> None:
        try:
            from rdkit import Chem, rdBase
            from rdkit.Chem import Descriptors, rdFingerprintGenerator
        except ImportError as error:
            raise InputError(
                f'Molecules need the chem extra ({error}). In a clone of frugalfit, run: pip install ".[chem]"'
            ) from error
        self._chem, self._quiet = Chem, rdBase.BlockLogs
        self._syntax = Chem.SmilesParserParams()
        self._syntax.sanitize = self._syntax.removeHs = False
        self._syntax.parseName = False  # or "CC O" would be ethane, named O
        self._descriptors = [getattr(Descriptors, name) for name in _DESCRIPTORS.values()]
        self._groups = [Chem.MolFromSmarts(pattern) for pattern in _GROUPS.values()]
        self._morgan = rdFingerprintGenerator.GetMorganGenerator(
            radius=2, fpSize=FINGERPRINT_SIZE, includeChirality=True
        )

    def parse(self, smiles: str) -> Any:
        """None if it is no molecule."""
        chem, steps = self._chem, self._chem.SanitizeFlags
        with self._quiet():
            # RDKit would skip other characters at either end.
            molecule = chem.MolFromSmiles(smiles, self._syntax) if smiles and smiles.isascii() else None
            problems = () if molecule is None else chem.DetectChemistryProblems(molecule)
            if molecule is None or not all(_is_disputed(molecule, each) for each in problems):
                return None
            molecule.UpdatePropertyCache(strict=False)
            molecule = chem.RemoveHs(molecule, sanitize=False)
            if chem.SanitizeMol(molecule, steps.SANITIZE_ALL ^ steps.SANITIZE_PROPERTIES, catchErrors=True):
                return None
            chem.AssignStereochemistry(molecule, cleanIt=True)
        return molecule

    def canonical(self, smiles: str) -> str | None:
        """The same for every way of writing one molecule."""
        molecule = self.parse(smiles)
        return None if molecule is None else self._chem.MolToSmiles(molecule)

    def descriptors(self, molecule: Any) -> Sequence[float]:
        """One for each of DESCRIPTOR_NAMES."""
        counts = [len(molecule.GetSubstructMatches(group)) for group in self._groups]
        return [*(describe(molecule) for describe in self._descriptors), *counts]

    def fingerprint(self, molecule: Any) -> Floats:
        """Morgan counts, as logarithms so that a long chain does not drown the rest."""
        return np.log1p(self._morgan.GetCountFingerprintAsNumPy(molecule), dtype=np.float32)


def _is_disputed(molecule: Any, problem: Any) -> bool:
    """Databases and RDKit's own versions differ on how many bonds a heavier atom may have. Five on carbon are a slip."""
    is_valence = problem.GetType() == "AtomValenceException"
    return is_valence and molecule.GetAtomWithIdx(problem.GetAtomIdx()).GetAtomicNum() > _NEON
