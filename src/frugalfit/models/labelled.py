"""Turns a training set into the `Labelled` data that a Gaussian process takes."""

from frugalfit.arrays import Floats, Mask, Positions, stack
from frugalfit.geometry.inputs import ALL_VIEWS, InputMap, Inputs
from frugalfit.geometry.levels import by_level, count_early, far_apart
from frugalfit.gp.regression import GROUP, Labelled
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice


def shuffled(training: TrainingSet, most: int, usable: Mask | None = None) -> Positions:
    """Return the places of at most `most` of the `usable` labels, in an order whose first few serve for tuning."""
    levels, rng = training.profile.levels, training.rng()
    order = by_level(levels.codes(training.rows)[:, 0], rng) if levels.spans else rng.permutation(len(training.labels))
    return (order if usable is None else order[usable[order]])[:most]


def labelled(training: TrainingSet, used: Positions, inputs: Inputs) -> Labelled:
    """Gather the labels at the places `used`, with their weights, folds and censoring. `inputs` has their views."""
    folds = None if training.folds is None else training.folds[used]
    censoring = training.censoring[used] if training.has_limits else None
    weights, levels = training.weights_with(Choice.ADAPTIVE, Choice.TARGETED)[used], training.profile.levels
    covering = count_early(levels.codes(training.rows[used])[:, 0]) if levels.spans else 0
    return Labelled(inputs, training.labels[used], weights, folds, censoring, covering)


def with_all_views(
    training: TrainingSet, used: Positions, columns: Positions | None = None
) -> tuple[InputMap, Floats, Labelled]:
    """Prepare the labels `used` for a flexible model, which sees only the pool's `columns` if those are given.

    Returns the map from rows to views, the labelled rows' points under that map, and the labels with their views.
    """
    if columns is None:
        input_map = training.profile.input_map(ALL_VIEWS)
    else:
        input_map = InputMap.of_columns(stack([training.profile.wide.rows, training.rows[used]]), columns, ALL_VIEWS)
    points = input_map.points(training.rows[used])
    return input_map, points, labelled(training, used, input_map.views(points) | new_group_view(training, used))


def new_group_view(training: TrainingSet, used: Positions) -> Inputs:
    """Return the `group_view` of the labels `used`, or nothing if most of the pool's rows lie in groups with labels."""
    return group_view(training, training.positions[used]) if training.predicts_new_groups else {}


def group_view(training: TrainingSet, positions: Positions) -> Inputs:
    """Return a view that tells the groups of these rows of the pool apart. It is empty if the pool has no groups."""
    prices = training.sample.prices
    if prices is None or prices.groups is None:
        return {}
    return {GROUP: far_apart(prices.groups[positions], len(prices.group_sizes))}
