"""How far a model's answers can be trusted: the trend's bound, prediction errors and intervals, and totals.

Some terms recur. The *trend* is the linear or single-index model, and the *all-label fit* is what it would be if
every row of the pool had its label. Its *excess* is its loss over the pool, divided by the all-label fit's, minus 1.

A label is *non-adaptive* if its row was chosen without a look at any label. Only such labels stand for other rows. A
*held-out error* is a label minus the prediction that the other labels give for it.
"""
