"""A pandas frame whose IDs are its index."""

import numpy as np
import pandas as pd
import pytest
from lab import POOL, TRUTH, results, stored_labels

import frugalfit as ff

FRAME = pd.DataFrame(POOL.to_dict(as_series=False)).set_index("mix")


@pytest.mark.parametrize("id_column", [None, "mix"])
def test_a_named_index_names_the_rows_in_every_table(tmp_path, id_column):
    campaign = ff.Campaign.create(tmp_path / "c", FRAME[:200], "y", id=id_column, seed=1, model="linear")
    ids = campaign.ask(10)["mix"].to_list()
    campaign.tell(FRAME.loc[ids].assign(y=[TRUTH[id_] for id_ in ids]))
    assert stored_labels(campaign) == results(ids)
    assert campaign.predict(FRAME[200:])["mix"].equals(POOL["mix"][200:])
    campaign.add(FRAME[200:])
    assert campaign.predict()["mix"].equals(POOL["mix"])


def test_a_named_range_index_keeps_its_numbers(tmp_path):
    frame = FRAME[:3].set_axis(pd.RangeIndex(1001, 1004, name="jar"))
    assert sorted(ff.Campaign.create(tmp_path / "c", frame, "y").ask(3)["jar"]) == ["1001", "1002", "1003"]


@pytest.mark.parametrize("index", ["site", ["site", "mix"]])
def test_an_index_that_is_no_id_is_left_out_with_a_note(tmp_path, index):
    campaign = ff.Campaign.create(
        tmp_path / "c", FRAME.reset_index()[["site", "mix", "a"]].set_index(index)[["a"]], "y"
    )
    assert campaign.ask(1).columns == ["row", "a", "y"]
    assert any("Left out 'site'" in note for note in campaign.notes)


def test_an_index_can_be_a_feature(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", FRAME.set_index("a"), "y", number=["a"])
    assert campaign.ask(1).columns == ["row", "a", "b", "site", "y"]


def test_results_may_be_a_series_and_an_id_or_a_seed_numpy_s_integer(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", FRAME.reset_index(drop=True), "y", seed=np.int64(1))
    first, second = campaign.ask(2)["row"].cast(int).to_numpy()
    campaign.tell(pd.Series([5.0], pd.Index([first], name="row"), name="y"))
    campaign.fail(second)
    assert campaign.export()[["row", "y"]].rows() == [(str(first), "5.0"), (str(second), "failed")]
