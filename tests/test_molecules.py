"""Columns of SMILES."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from lab import parse

import frugalfit as ff
from frugalfit.features.molecules import DESCRIPTOR_NAMES, Chemistry

pytest.importorskip("rdkit")

HEADS = {"": 0, "O": -2, "N": -3, "OC(=O)": -4, "Cl": 1, "c1ccccc1": 2}
LIBRARY = {
    head + "C" * n + tail: shift + n / 2 for head, shift in HEADS.items() for n in range(2, 10) for tail in ("", "F")
}


def create(tmp_path, smiles, **columns):
    pool = pl.DataFrame({"smiles": smiles, **columns})
    return ff.Campaign.create(tmp_path / "c.frugal", pool, "y", smiles="smiles", seed=0)


def test_a_library_predicts_molecules_that_it_never_held(tmp_path, cli):
    campaign = create(tmp_path, list(LIBRARY))
    order = campaign.ask(40)
    assert order.columns == ["row", "smiles", "y"]
    campaign.tell(order.with_columns(y=order["smiles"].replace_strict(LIBRARY, return_dtype=pl.Float64)))
    new = pl.DataFrame({"smiles": ["CCC(C)CCN", "CCC(C)CCCl"]})
    predicted = campaign.predict(new)["y"].to_numpy()
    assert predicted == pytest.approx([0, 4], abs=1)

    campaign.export_model("m.json")
    new.write_csv("new.csv")
    assert parse(cli("predict", "m.json", "new.csv").out)["y"].cast(float).to_numpy() == pytest.approx(predicted)
    campaign.add(new)
    assert campaign.predict(full=True)["smiles"][-2:].to_list() == new["smiles"].to_list()
    assert cli("report", campaign.path, "--out", "r.html").code == 0
    assert "--smiles smiles" in Path("r.html").read_text(encoding="utf-8")


def test_a_screens_reagents_are_levels_however_they_are_written(tmp_path):
    campaign = create(tmp_path, ["CCO", "OCC", "c1ccccc1", "C1CCCCC1", None] * 4, heat=np.arange(20) * 1.5)
    order = campaign.ask(20)
    assert set(order["smiles"]) == {"CCO", "c1ccccc1", "C1CCCCC1", "(missing)"}
    campaign.tell(order.with_columns(y=order["heat"] + 5 * (order["smiles"] == "CCO").cast(pl.Float64)))
    assert campaign.predict({"smiles": ["C(O)C"], "heat": [3]})["y"][0] == pytest.approx(8, abs=0.1)


@pytest.mark.parametrize("others", [list(LIBRARY), ["CCO", "CCN"] * 10], ids=["library", "screen"])
@pytest.mark.parametrize("wrong", ["aspirin", "C1CC", "CC O", "C(C)(C)(C)(C)C", "c1cccc1", "CCé"])
def test_what_is_no_molecule_is_named_with_its_row(tmp_path, capfd, others, wrong):
    with pytest.raises(ff.InputError, match=r"row 3 .*is no molecule") as refusal:
        create(tmp_path, [*others[:2], wrong, *others[2:]])
    assert wrong in str(refusal.value)
    assert not capfd.readouterr().err


def test_descriptors_of_known_molecules():
    chemistry = Chemistry()

    def described(smiles):
        return dict(zip(DESCRIPTOR_NAMES, chemistry.descriptors(chemistry.parse(smiles)), strict=True))

    glycine, paracetamol = described("[H]N([H])CC(=O)O"), described("CC(=O)NC1=CC=C(O)C=C1")
    assert (glycine["weight"], glycine["acids"], glycine["bases"]) == (pytest.approx(75.07, abs=0.01), 1, 1)
    assert (paracetamol["aromatic rings"], paracetamol["acids"], paracetamol["bases"]) == (1, 0, 0)
    assert described("CO[PH](=O)(=O)O")["heavy atoms"] == 6


def test_without_the_extra_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(ff.InputError, match=r"pip install.*\[chem\]"):
        create(tmp_path, list(LIBRARY))
