"""Taking a sheet of results into a campaign.

`intake` leads the way. `identify` finds each line's row, `cells` and `slips` check that the line really belongs to that
row, `units` checks the scale of its result, and `readings` records it.
"""
