"""Drawings of molecules."""

import base64
from functools import cache, lru_cache
from importlib.util import find_spec

from frugalfit.features.molecules import Chemistry

_WIDTH, _HEIGHT = 240, 160
# RDKit's layout takes time that grows steeply with the atoms, and a larger molecule is a blur at this size.
_MOST_ATOMS = 200


@lru_cache(maxsize=1000)
def drawing(smiles: str) -> str | None:
    """Return a molecule as an SVG in a data address, for an <img>. Return None if it cannot be drawn, or without RDKit."""
    if not find_spec("rdkit") or (molecule := _chemistry().parse(smiles)) is None:
        return None
    if molecule.GetNumAtoms() > _MOST_ATOMS:
        return None
    from rdkit.Chem.Draw import rdMolDraw2D

    canvas = rdMolDraw2D.MolDraw2DSVG(_WIDTH, _HEIGHT)
    canvas.drawOptions().clearBackground = False
    try:
        rdMolDraw2D.PrepareAndDrawMolecule(canvas, molecule)
    except (ValueError, RuntimeError):  # Some metal complexes that can be read have no drawing.
        return None
    canvas.FinishDrawing()
    return "data:image/svg+xml;base64," + base64.b64encode(canvas.GetDrawingText().encode()).decode()


@cache
def _chemistry() -> Chemistry:
    return Chemistry()
