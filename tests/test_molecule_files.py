"""SMILES files and SD files, as pools and as later tables."""

import gzip

import polars as pl
import pytest

import frugalfit as ff
from frugalfit.tables.reading import read_table

Chem = pytest.importorskip("rdkit.Chem")

MOLECULES = ["C" * n + end for n in range(1, 5) for end in ("O", "N", "Cl")]


def record(smiles, title="", v3000=False, **fields):
    molecule = Chem.MolFromSmiles(smiles)
    molecule.SetProp("_Name", title)
    values = "".join(f">  <{name}>\n{value}\n\n" for name, value in fields.items())
    return Chem.MolToMolBlock(molecule, forceV3000=v3000) + values + "$$$$\n"


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return tmp_path / name

    return written


def create(pool, **options):
    return ff.Campaign.create(pool.parent / "c.frugal", pool, "y", seed=0, **options)


@pytest.mark.parametrize("header", ["", "SMILES{}Name\n", "# from the store\n\n"])
@pytest.mark.parametrize(("gap", "name"), [(" ", "M{}"), ("\t", "10{}"), ("\t", "amine {}")])
def test_a_smiles_file_gives_every_molecule_with_its_name_as_id(write, header, gap, name):
    rows = {name.format(k): smiles for k, smiles in enumerate(MOLECULES)}
    text = header.format(gap) + "".join(f"{smiles}{gap}{name}\r\n" for name, smiles in rows.items())
    campaign = create(write("pool.smi", text))
    assert dict(campaign.ask(12).drop("y").iter_rows()) == rows
    assert len(campaign.settings.derived) == 17


def test_a_name_may_have_spaces_and_follow_an_extension(write):
    table = read_table(write("a.smi.gz", "CC(=O)O acetic acid\nCC=CC |c:1| cis butene\nCC=CC\t|t:1|\nCCO\n"))
    assert table.cells.rows() == [
        ("CC(=O)O", "acetic acid"),
        ("CC=CC |c:1|", "cis butene"),
        ("CC=CC |t:1|", None),
        ("CCO", None),
    ]


@pytest.mark.parametrize(("name", "columns"), [("", ["row", "smiles", "y"]), ("same", ["row", "smiles", "name", "y"])])
def test_molecules_without_names_of_their_own_are_numbered(write, name, columns):
    order = create(write("pool.smi", "".join(f"{smiles} {name}\n" for smiles in MOLECULES))).ask(12)
    assert (order.columns, len(order)) == (columns, 12)


@pytest.mark.parametrize("first", ["C1CC", "C1CC dye"])
def test_a_first_line_that_is_no_molecule_is_refused_and_not_taken_for_a_header(write, first):
    with pytest.raises(ff.InputError, match=r"row 1.*'C1CC' is not a molecule"):
        create(write("pool.smi", "\n".join([first, *MOLECULES])))


@pytest.mark.parametrize("v3000", [False, True])
def test_an_sd_file_keeps_stereochemistry_metals_and_its_fields_digits(write, v3000):
    smiles = [
        "C[C@H](N)C(=O)O",
        "C[C@@H](N)C(=O)O",
        "C/C=C/C",
        "C/C=C\\C",
        "CC=CC",
        "N->[Pt](<-N)(Cl)Cl",
        "[Cl-].[Na+]",
    ]
    text = "".join(record(each, f"00{k}", v3000, lot=f"0{k}.50") for k, each in enumerate(smiles))
    table = read_table(write("a.sdf", (text + record("O", note="é")).replace("\n", "\r\n") + "\r\n"))
    expected = [(Chem.CanonSmiles(each), f"00{k}", f"0{k}.50", None) for k, each in enumerate(smiles)]
    assert table.cells.rows() == [*expected, ("O", None, None, "é")]


def test_a_racemate_in_an_sd_file_stays_one(write):
    assert "|&1:" in read_table(write("a.sdf", record("C[C@H](O)CC |&1:1|", v3000=True))).cells["smiles"][0]


def test_fields_give_way_only_where_they_repeat_the_record(write):
    assert read_table(write("a.sdf", record("CO", "a", SMILES="OC", Name="a"))).cells.rows() == [("CO", "a")]
    cells = read_table(write("b.sdf", record("CO", "a", Name="methanol"))).cells
    assert cells.row(0, named=True) == {"smiles": "CO", "record name": "a", "Name": "methanol"}


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: text.index("M  END") - 10], "cut short"),
        (lambda text: text.replace("$$$$\n", ">  <y>\n1"), "cut short"),
        (lambda text: text.replace("  1  2  1", "  1  9  1"), "damaged"),
        (lambda text: text.replace("$$$$\n", "") + record("N"), "more than one molecule"),
        (lambda text: text.replace("  2  3  1", "  2  3  3"), "not a molecule"),
    ],
)
def test_a_damaged_record_is_named_and_never_skipped(write, capfd, damage, words):
    with pytest.raises(ff.InputError, match=rf"record 2 \('b'\) .*{words}"):
        read_table(write("a.sdf", record("O", "a") + damage(record("CCO", "b"))))
    assert not capfd.readouterr().err


def test_later_molecule_files_serve_a_campaign_whose_columns_have_other_names(tmp_path, write):
    pool = pl.DataFrame(
        {
            "cid": range(100, 112),
            "structure": [Chem.MolToSmiles(Chem.MolFromSmiles(s), rootedAtAtom=1) for s in MOLECULES],
        }
    )
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", id="cid", smiles="structure", seed=0)
    campaign.ask(12)
    with pytest.raises(ff.InputError, match="that the campaign has for this ID"):
        campaign.tell(write("swapped.sdf", record(MOLECULES[1], "100", y=1)))
    results = "".join(record(smiles, str(100 + k), y=k // 3) for k, smiles in enumerate(MOLECULES))
    assert campaign.tell(write("results.sdf", results)).labelled == 12
    predicted = campaign.predict(new := write("new.smi", "CCCCCO 7\nOCC 8\n"))
    assert predicted.equals(campaign.predict({"cid": [7, 8], "structure": ["CCCCCO", "CCO"]}))
    campaign.add(new)
    assert campaign.predict()["cid"][-2:].to_list() == predicted["cid"].to_list()


def test_an_sd_file_s_fields_are_features_and_labels(write):
    text = "".join(record(s, f"M{k}", purity=90 + k % 4, y=k if k < 5 else "") for k, s in enumerate(MOLECULES))
    order = create(write("pool.sdf", text)).ask(12).sort("name")
    assert order.columns == ["name", "purity", "smiles", "y"]
    assert order.drop("y").rows() == sorted((f"M{k}", 90 + k % 4, MOLECULES[k]) for k in range(5, 12))


def test_a_backtest_learns_from_an_sd_file_s_structures(write, cli):
    chains = [(n, end) for n in range(1, 13) for end in ("O", "N", "Cl")]
    pool = write("pool.sdf", "".join(record("C" * n + end, f"{end}{n}", y=n) for n, end in chains))
    done = cli("backtest", pool, "--target", "y", "--budget", 12, "--trials", 2)
    assert done.code == 0, done.err
