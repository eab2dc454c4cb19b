"""Results as people write them: percentages, money, and limits with their sign in another column."""

from frugalfit.goals import Spec
from frugalfit.tables.goal_text import parse_ranges, parse_specs


def test_specs_and_ranges_take_percentages():
    targets = ["yield %", "ash"]
    specs = parse_specs(["yield % >= 80%", "0.5 % <= ash <= 2%"], targets)
    assert specs == (Spec(0.8, None, 0), Spec(0.005, 0.02, 1))
    assert parse_ranges(["0%:100%", "ash=:5 %"], targets) == {"yield %": [0, 1], "ash": [None, 0.05]}
