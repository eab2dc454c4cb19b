"""Columns of SMILES."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from lab import parse

import frugalfit as ff
from frugalfit.campaign.model_file import read_model
from frugalfit.features.molecules import DESCRIPTOR_NAMES, UNPINNED, Chemistry
from frugalfit.migrations import MIGRATIONS
from frugalfit.tables.habits import Missing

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
    with pytest.raises(ff.InputError, match=r"row 3 .*is not a molecule") as refusal:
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


CAFFEINE = "Cn1cnc2c1c(=O)n(C)c(=O)n2C"


def features(smiles):
    chemistry = Chemistry()
    molecule = chemistry.parse(smiles)
    return dict(zip(DESCRIPTOR_NAMES, chemistry.descriptors(molecule), strict=True)), chemistry.fingerprint(molecule)


def test_what_rdkit_has_redefined_is_the_same_in_every_version():
    assert (features(CAFFEINE)[0]["acceptors"], features("[2H]C([2H])([2H])CCO")[0]["rotatable bonds"]) == (3, 1)
    assert np.flatnonzero(features("C[S@](=O)CC")[1]).tolist() == [
        33,
        77,
        80,
        138,
        217,
        219,
        235,
        237,
        241,
        294,
        427,
        429,
        431,
    ]


@pytest.mark.parametrize(
    ("one", "respelt", "isomer"),
    [
        ("C/C=C\\C", "CC=CC |c:1|", "CC=CC |t:1|"),
        ("C[C@H](O)CC", "CC[C@@H](O)C", "C[C@@H](O)CC"),
        ("C[C@H](O)[C@@H](C)O", "C[C@@H](O)[C@H](C)O", "C[C@H](O)[C@H](C)O"),
        ("N->[Pt](<-N)(Cl)Cl", "[NH3][Pt]([NH3])(Cl)Cl", "N->[Pd](<-N)(Cl)Cl"),
        ("CC#N->[Pd](Cl)Cl", "CC#[N][Pd](Cl)Cl", "CC#N->[Pd](Br)Br"),
    ],
)
def test_a_molecule_has_one_fingerprint_and_level_and_its_neighbour_another(one, respelt, isomer):
    canonical = Chemistry().canonical
    assert canonical(one) == canonical(respelt) == canonical(canonical(one)) != canonical(isomer)
    assert features(one)[1].tolist() == features(respelt)[1].tolist() != features(isomer)[1].tolist()


def labelled_library(tmp_path):
    return create(tmp_path, [*list(LIBRARY)[:11], CAFFEINE], y=np.arange(12) % 5 * 1.5)


def test_a_change_in_rdkit_stops_new_molecules_but_not_stored_ones(tmp_path, cli, monkeypatch):
    campaign = labelled_library(tmp_path)
    campaign.export_model("m.json")
    before = campaign.predict({"smiles": [CAFFEINE]})
    Path("new.csv").write_text("smiles\nCCCO\n")
    assert cli("predict", "m.json", "new.csv").code == 0
    from rdkit.Chem import Descriptors

    rings = Descriptors.NumAromaticRings
    monkeypatch.setattr(Descriptors, "NumAromaticRings", lambda molecule: min(rings(molecule), 1))
    assert campaign.predict({"smiles": [CAFFEINE]}).equals(before)
    for use in (campaign.predict, campaign.add):
        with pytest.raises(ff.InputError, match=r"RDKit has changed.*Cn1cnc2"):
            use({"smiles": ["CCCO"]})
    assert "RDKit has changed" in cli("predict", "m.json", "new.csv").err


def test_a_campaign_of_schema_3_keeps_the_acceptors_that_it_began_with(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("frugalfit.campaign.molecules.PINNED", UNPINNED[1])
        path = labelled_library(tmp_path).path
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE settings SET json = 'false' WHERE name = 'pinned_descriptors'")
    ff.Campaign(path).add({"smiles": ["CN1C=NC2=C1C(=O)N(C)C(=O)N2C"]})
    with closing(sqlite3.connect(path)) as db:
        added = pl.read_parquet(db.execute("SELECT parquet FROM pool ORDER BY part DESC").fetchone()[0])
    assert added["smiles acceptors"].to_list() == [6]


def test_a_model_file_knows_the_spellings_of_more_than_101_reagents(tmp_path, cli):
    pool = pl.DataFrame({"smiles": ["C" * n + "O" for n in range(1, 111)], "y": [1.0, 2, 4, 3, 6] + [None] * 105})
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", smiles="smiles", category="smiles", model="linear")
    campaign.export_model("m.json")
    pl.DataFrame({"smiles": ["O" + "C" * n for n in range(1, 111)]}).write_csv("new.csv")
    done = cli("predict", "m.json", "new.csv")
    assert done.code == 0, done.err
    assert parse(done.out)["y"].cast(float).to_numpy() == pytest.approx(campaign.predict()["y"].to_numpy())


def test_a_model_file_holds_only_labelled_molecules_and_one_of_format_3_none(tmp_path, caplog):
    campaign = create(tmp_path, list(LIBRARY)[:20], y=[1.0, 2, 4, 3, 6, 5] + [None] * 14)
    campaign.export_model(path := tmp_path / "m.json")
    assert set(read_model(path).usual["smiles"]) == set(list(LIBRARY)[:6])
    record = json.loads(path.read_text())
    older = MIGRATIONS[2]["model"](record)
    path.write_text(json.dumps(record | {"table": older["table"]}))
    [rows] = read_model(path).read({"smiles": ["CCCO"]}, None, Missing.REFUSE, full=False)
    assert rows["smiles heavy atoms"].to_list() == [4]
    assert "export the model from its campaign again" in caplog.text


def test_settings_as_run_compare_molecules_and_not_their_spelling(tmp_path):
    campaign = create(tmp_path, ["CCO", "CCN"] * 10, heat=np.arange(20) * 1.5)
    order = campaign.ask(20).filter(smiles="CCO").head(3).with_columns(y=pl.Series([1.0, 2, 3]))
    sheet = order.with_columns(smiles=pl.Series(["OCC", "NCC", None]))
    assert campaign.tell(sheet, as_run=True, confirm=[order["row"][1]]).as_run == 1
    run = dict(campaign.export()[["row", "smiles"]].rows())
    assert [run[id_] for id_ in order["row"]] == ["CCO", "CCN", "CCO"]
    assert campaign.tell(sheet.head(2)).already_known == 2
