"""Molecules as numbers, by RDKit: descriptors of the whole, and a fingerprint of its parts.

RDKit has redefined its acceptors, its rotatable bonds and the stereochemistry in its fingerprints between the versions
that we allow. A stored model needs the features that it was fitted on, so those are defined here instead.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError

# Each descriptor's name in a campaign, and the name of RDKit's function for it.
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
# These groups carry a charge in water, which the descriptors above do not see: oxoacids, tetrazoles and aliphatic amines.
_CHARGED_GROUPS = {
    "acids": "[$([OX2H1,OX1-][CX3,SX4,PX4]=O),$([nH]1nnnc1),$([nH]1nncn1)]",
    "bases": "[NX3;!$(N-[!#6]);!$(N-a);!$(N-C=,#*)]",
}
DESCRIPTOR_NAMES = (*_DESCRIPTORS, *_CHARGED_GROUPS)
FINGERPRINT_SIZE = 512

# These SMARTS patterns count what RDKit 2026.09 counts. Version 2024.03 also took a pyrrole's substituted N for an acceptor.
_DONOR = "[$([N;!H0;v3]),$([N;!H0;+1;v4]),$([O,S;H1;+0]),$([n;H1;+0])]"
_ACCEPTOR = (
    "[$([O,S;H1;v2]-[!$(*=[O,N,P,S])]),$([O,S;H0;v2]),$([O,S;-]),$([N;v3;!$(N-*=!@[O,N,P,S])]),$([nH0X2,o,s;+0])]"
)
_EARLIER_ACCEPTOR = _ACCEPTOR.replace("nH0X2", "nH0")
# A bond is not counted as rotatable if it is next to a triple bond, if it only spins a symmetric end, or if it is an amide's.
_AXIS_END = "!$(*#*)&!D1&!$(C(F)(F)F)&!$(C(Cl)(Cl)Cl)&!$(C(Br)(Br)Br)&!$(C([CH3])([CH3])[CH3])&!$([CH3])"
_NO_AMIDE = (
    "!$([CD3](=[N,O,S])-!@[#7,O,S!D1])&!$([#7,O,S!D1]-!@[CD3]=[N,O,S])"
    "&!$([CD3](=[N+])-!@[#7!D1])&!$([#7!D1]-!@[CD3]=[N+])"
)
_ROTATABLE_BOND = f"[{_AXIS_END}&{_NO_AMIDE}]-,:;!@[{_AXIS_END}]"

_CIP_LABELS = ("R", "S", "r", "s", "E", "Z")
# RDKit's documentation gives this limit as about a second's work. Symmetric cages can otherwise take hours.
_MAX_CIP_ITERATIONS = 1_250_000
_NEON = 10


@dataclass(frozen=True)
class FeatureDefinition:
    """How the features that differ between RDKit's versions are worked out."""

    patterns: dict[str, str] = field(default_factory=dict)
    """The descriptors that are counts of a SMARTS pattern's matches, in place of RDKit's function."""
    uses_cip_labels: bool = False
    """Whether the fingerprint takes its stereochemistry from the Cahn-Ingold-Prelog (CIP) labels R, S, E and Z.

    Otherwise it has RDKit's own treatment, and a double bond's geometry is not read from a CXSMILES extension.
    """


PINNED = FeatureDefinition({"donors": _DONOR, "acceptors": _ACCEPTOR, "rotatable bonds": _ROTATABLE_BOND}, True)
"""The definition for every new campaign."""
UNPINNED = (
    FeatureDefinition(),
    FeatureDefinition({"acceptors": _EARLIER_ACCEPTOR}),
    FeatureDefinition({"acceptors": _ACCEPTOR}),
)
"""A campaign of release 0.3.0 has the features of whichever RDKit was installed: perhaps the present one, or another."""


def require_rdkit() -> Any:
    """Import `rdkit.Chem`, or raise an InputError that says how to install it."""
    try:
        from rdkit import Chem
    except ImportError as error:
        raise InputError(
            f'Molecules need the chem extra ({error}). In a clone of frugalfit, run: pip install ".[chem]"'
        ) from error
    return Chem


class Chemistry:
    """Reads SMILES into RDKit's molecules, and computes their features."""

    def __init__(self, definition: FeatureDefinition = PINNED) -> None:
        chem = self._chem = require_rdkit()
        from rdkit import rdBase
        from rdkit.Chem import Descriptors, rdCIPLabeler, rdFingerprintGenerator

        self._quiet, self._uses_cip_labels = rdBase.BlockLogs, definition.uses_cip_labels
        self._syntax = chem.SmilesParserParams()
        self._syntax.sanitize = self._syntax.removeHs = False
        self._syntax.parseName = False  # Otherwise "CC O" would be ethane, named O.
        patterns = definition.patterns | _CHARGED_GROUPS
        self._descriptors: list[Callable[[Any], float]] = [
            partial(_count_matches, chem.MolFromSmarts(patterns[name]))
            if name in patterns
            else getattr(Descriptors, _DESCRIPTORS[name])
            for name in DESCRIPTOR_NAMES
        ]
        morgan = partial(rdFingerprintGenerator.GetMorganGenerator, radius=2, fpSize=FINGERPRINT_SIZE)
        self._morgan = morgan(includeChirality=not definition.uses_cip_labels)
        # Of two atoms with the same environment RDKit usually keeps the first, which depends on how the SMILES is written.
        self._morgan_of_every_atom = morgan(includeRedundantEnvironments=True)
        self._assign_cip_labels = partial(rdCIPLabeler.AssignCIPLabels, maxRecursiveIterations=_MAX_CIP_ITERATIONS)

    def parse(self, smiles: str) -> Any:
        """Return the molecule that a SMILES or CXSMILES string describes, or None if it describes none."""
        with self._quiet():
            # RDKit would skip other characters at either end.
            molecule = self._chem.MolFromSmiles(smiles, self._syntax) if smiles and smiles.isascii() else None
        return None if molecule is None else self.sanitized(molecule)

    def sanitized(self, molecule: Any) -> Any:
        """Finish a molecule that was read without RDKit's checks, or return None if it is impossible.

        These are the steps of RDKit's own readers, except that atoms heavier than neon may have any valence.
        """
        chem, steps = self._chem, self._chem.SanitizeFlags
        with self._quiet():
            # A ligand's bond to a metal becomes dative, so that the nitrogen of [NH3][Pt] does not have one too many.
            chem.SanitizeMol(
                molecule, steps.SANITIZE_CLEANUP | steps.SANITIZE_CLEANUP_ORGANOMETALLICS, catchErrors=True
            )
            if not all(_is_disputed_valence(molecule, each) for each in chem.DetectChemistryProblems(molecule)):
                return None
            molecule.UpdatePropertyCache(strict=False)
            molecule = chem.RemoveHs(molecule, sanitize=False)
            if chem.SanitizeMol(molecule, steps.SANITIZE_ALL ^ steps.SANITIZE_PROPERTIES, catchErrors=True):
                return None
            # The parser sets this mark where a CXSMILES extension gives a double bond's geometry.
            if self._uses_cip_labels and molecule.HasProp("_needsDetectBondStereo"):
                coordinates = molecule.GetConformer() if molecule.GetNumConformers() else None
                chem.SetDoubleBondNeighborDirections(molecule, coordinates)
            chem.AssignStereochemistry(molecule, cleanIt=True)
        return molecule

    def smiles(self, molecule: Any) -> str:
        """Write canonical SMILES. A racemate's or an unknown isomer's stereo groups follow it as a CXSMILES extension."""
        chem, fields = self._chem, self._chem.CXSmilesFields
        if not len(molecule.GetStereoGroups()):
            return chem.MolToSmiles(molecule)
        # In CXSMILES, dative bonds too are written in the extension.
        return chem.MolToCXSmiles(
            molecule, chem.SmilesWriteParams(), fields.CX_ENHANCEDSTEREO | fields.CX_COORDINATE_BONDS
        )

    def canonical(self, smiles: str) -> str | None:
        """Return a string that is the same for every way of writing one molecule, or None if `smiles` is no molecule.

        It differs between RDKit's versions, so it must not be compared with a stored one.
        """
        molecule = self.parse(smiles)
        return None if molecule is None else self.smiles(molecule)

    def descriptors(self, molecule: Any) -> Sequence[float]:
        """Compute one number for each of DESCRIPTOR_NAMES."""
        return [describe(molecule) for describe in self._descriptors]

    def fingerprint(self, molecule: Any) -> Floats:
        """Compute Morgan counts of radius 2, as log(1 + count) so that a long chain does not drown the rest."""
        counts = self._morgan.GetCountFingerprintAsNumPy(molecule)
        if self._uses_cip_labels:
            # The environments around a stereocentre are counted once more, in places that its label shifts.
            # Stereoisomers then share the counts of their skeleton, and differ in these.
            for label, atoms in self._atoms_by_cip_label(molecule).items():
                around = self._morgan_of_every_atom.GetCountFingerprintAsNumPy(molecule, fromAtoms=atoms)
                counts = counts + np.roll(around, 1 + _CIP_LABELS.index(label))
        return np.log1p(counts, dtype=np.float32)

    def _atoms_by_cip_label(self, molecule: Any) -> dict[str, list[int]]:
        """Find the indices of the stereocentres, and of both ends of each double bond whose geometry is given."""
        labelled, found = self._chem.Mol(molecule), dict[str, list[int]]()
        # A molecule that passes the limit of iterations is described by its skeleton alone.
        with suppress(RuntimeError), self._quiet():
            self._assign_cip_labels(labelled)
            for part in (*labelled.GetAtoms(), *labelled.GetBonds()):
                if part.HasProp("_CIPCode") and (label := part.GetProp("_CIPCode")) in _CIP_LABELS:
                    is_bond = isinstance(part, self._chem.Bond)
                    atoms = [part.GetBeginAtomIdx(), part.GetEndAtomIdx()] if is_bond else [part.GetIdx()]
                    found.setdefault(label, []).extend(atoms)
        return found


def _count_matches(pattern: Any, molecule: Any) -> int:
    return len(molecule.GetSubstructMatches(pattern))


def _is_disputed_valence(molecule: Any, problem: Any) -> bool:
    """Databases and RDKit's own versions differ on how many bonds a heavier atom may have. Five on carbon are a slip."""
    is_valence = problem.GetType() == "AtomValenceException"
    return is_valence and molecule.GetAtomWithIdx(problem.GetAtomIdx()).GetAtomicNum() > _NEON
