"""Choose rows, buy their labels and fit, in one call."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.alignment import row_index
from frugalfit.api.model import Model
from frugalfit.api.plan import Errors, Plan
from frugalfit.api.purchase import Oracle, Purchase, safeguarded
from frugalfit.api.sample import Sample
from frugalfit.api.selection import prepare
from frugalfit.arguments import LinkText, LossName, MethodName, ModelName, Penalty, Regressor, check_count
from frugalfit.arrays import Positions, Seed
from frugalfit.errors import InputError
from frugalfit.factors import is_space
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fit_sample
from frugalfit.goals import Stop
from frugalfit.inference.spec import NAMES_TO_COME
from frugalfit.losses import Link
from frugalfit.models.labels import earlier_labels, failed_rows, label_names, numbers_of
from frugalfit.notices import Notice
from frugalfit.progress import progress_bar
from frugalfit.sampling import Sampler
from frugalfit.sampling.batches import candidates_after, require_batches
from frugalfit.sampling.options import INHERIT, OptionChanges
from frugalfit.sampling.prices import PriceArguments

if TYPE_CHECKING:
    from frugalfit.api.space_learning import SpaceArguments


def learn(
    X: Any,
    oracle: Oracle,
    budget: float | None = None,
    *,
    goal: Any = None,
    round_size: int | None = None,
    epsilon: float | None = None,
    error: Errors = None,
    confidence: float = 0.9,
    model: ModelName | Regressor | None = None,
    batch_size: int = 32,
    after: Sample | None = None,
    labels: ArrayLike | None = None,
    method: MethodName | Sampler | None = None,
    p: float | None = None,
    loss: LossName | None = None,
    intercept: bool | None = None,
    features: Any = INHERIT,
    exclude: ArrayLike | None = None,
    cost: ArrayLike | str | None = None,
    groups: ArrayLike | str | None = None,
    group_cost: float | None = None,
    link: LinkText | Link = "identity",
    penalty: Penalty = "auto",
    label_range: tuple[float | None, float | None] | None = None,
    rng: Seed = None,
) -> Model:
    """`select`, ask the oracle, and `fit`, until the budget is spent or a goal is met.

    The other options are those of `select` and `fit`. `Model.stop_reason` says why it stopped. Any exception,
    Ctrl-C included, carries the labels paid for as `.sample` and `.labels`.

    Args:
        X: The pool, or a `Space`. With a space, `cost` and `groups` name its columns, and `Model.pool` has its rows.
        oracle: Given an array of row positions, returns their labels, with NaN for any that fail. With a space
            it is given a polars frame of settings instead.
            It is never asked twice for a row. If it returns a frame, the goal may name that frame's columns.
        budget: The most new rows to ask for, failed ones included; with `cost` or `groups`, the most money.
            A group is paid for once in the whole call. Without a budget, the cap is 10 d / epsilon labels.
        goal: What the labels are for: `Maximize`, `Minimize`, `Match`, `Pareto`, a `Spec` or a list of them,
            `Mean` or `Audit`. By default that of `after`, or else the trend and predictions.
        round_size: How many labels to buy between two looks at the model.
        epsilon: Stop once the loss is within 1 + epsilon of the all-label fit's.
        error: Stop once the root mean square error of `predict` is below this, in the target's units. It needs a
            budget. With `epsilon` too, both must be met. A list has one value, or None, for each target.
        confidence: How sure to be of that.
        batch_size: The most rows in one call of the oracle.
        after: A sample to go on from: an earlier model's, an exception's, or `Sample.given`.
        labels: The labels of `after`.
    """
    purchase: Purchase | None = None
    before = (Sample.given([]) if after is None else after, np.empty(0) if labels is None else labels)
    with safeguarded(lambda: purchase.paid_for() if purchase else before):
        if not callable(oracle):
            raise InputError("oracle must be a function from row positions to labels, such as lambda rows: y[rows].")
        batch_size, generator = check_count("batch_size", batch_size), np.random.default_rng(rng)
        prices, space = PriceArguments(cost, groups, group_cost), None
        names = label_names(labels) if labels is not None and np.size(labels) else NAMES_TO_COME
        if is_space(X):
            from frugalfit.api.space_learning import SpaceArguments

            space = SpaceArguments.of(X, goal, after, exclude, prices, names)
            after, goal, prices = space.start(after, generator), None, PriceArguments()
            X = after.pool[X.names]
        elif isinstance(after, Sample) and after.space_pool:
            raise InputError("The sample in after= was chosen from a Space. Pass that same Space as X.")
        changes = OptionChanges(method, p, loss, intercept, features)
        sample, profile = prepare(X, after, exclude, prices, changes, generator, goal=goal, names=names, model=model)
        if sample.space_pool:
            from frugalfit.api.space_search import scale_by_cover

            scale_by_cover(profile, sample.space_pool)
        config = ModelConfig.of(sample.options, link, penalty, model, sample.goal, label_range)
        index = row_index(X)
        plan = Plan.of(profile, config, sample.prices, sample.goal, epsilon, error, confidence)
        plan = plan.within(budget, round_size)
        profile.check(len(sample) + plan.first_batch)
        config.check_model(profile.pool, len(sample) + max(plan.first_batch, 1))
        if plan.rules:
            require_batches(sample.options.method, "go on until a goal is reached")
        if plan.is_capped:
            cap = f"spend at most {plan.budget:g}" if plan.prices else f"buy at most {plan.budget:.0f} labels"
            Notice("default_budget", f"frugalfit will {cap}. Pass budget to change that.").issue()
        earlier = earlier_labels(sample, labels, index)
        config.check_labels("labels", earlier, sample.indices)
        purchase = Purchase(sample, profile, earlier, oracle, batch_size, config, index, label_names(labels))
        fitted = replace(_pursue(plan, purchase, space, generator), target_names=purchase.names)
        _name_outliers(fitted)
        return fitted


def _name_outliers(model: Model) -> None:
    """Issue a notice of the labels that the others flatly contradict."""
    outliers = np.concatenate([target.doubtful for target in model.targets])
    if rows := np.unique(model.sample.indices[outliers]).tolist():
        text = (
            f"The other labels contradict those of rows {rows}. "
            "The model uses them as they stand, so check them for mistakes."
        )
        Notice("doubtful_label", text).issue()


def _pursue(plan: Plan, purchase: Purchase, space: "SpaceArguments | None", rng: np.random.Generator) -> Model:
    """Fit, decide and buy in turn, until the plan says to stop."""
    start = len(purchase.sample)

    def spent_on(rows: Positions) -> float:
        return plan.prices.of_order(rows) if plan.prices else len(rows)

    with progress_bar("Labelling", math.ceil(plan.budget)) as update:
        is_last = False
        while True:
            plan, space = _with_named_targets(plan, purchase, space)
            sample, labels, profile = purchase.sample, purchase.labels, plan.profile
            bought, has_labels = sample.indices[start:], not np.isnan(numbers_of(labels)).all()
            if len(bought) and not has_labels:
                raise InputError(f"All of the first {len(labels)} labels failed. Check the oracle before you go on.")
            candidates = candidates_after(sample, profile, failed_rows(sample, labels), bought)
            is_wanted = len(bought) or plan.needs_fit(candidates)
            # A last batch spends the budget, even if a method that repeats draws asks for fewer rows.
            spent = plan.budget if is_last else spent_on(bought)
            fit = partial(fit_sample, sample, profile, labels, plan.config)
            targets = math.prod(labels.shape[1:])
            read = plan.read_between_rounds(numbers_of(labels).reshape(len(labels), targets))
            # Between rounds only some targets are fitted, but the model that is returned must have them all.
            is_whole = spent >= plan.budget or len(read) == targets
            model = Model.of(fit(is_read=None if is_whole else read.__contains__)) if has_labels and is_wanted else None
            step = plan.decide(model, spent, candidates)
            if step.stop and has_labels and (len(bought) or step.stop != Stop.BUDGET):
                return replace(model if model and is_whole else Model.of(fit()), stop_reason=step.stop)
            # With nothing to show for it, a stop means that no row can be bought, and `order` says why.
            batch = plan.budget if step.stop else step.batch
            if space:
                plan, grown = space.order(plan, sample, candidates, batch, model, rng)
            else:
                grown = plan.order(sample, candidates, batch, model, rng)
            is_last = not plan.rules and spent + step.batch >= plan.budget
            note = plan.describe(model) if model else ""
            purchase.buy(grown, plan.profile, lambda count: update(spent_on(grown.indices[start:count]), note))  # noqa: B023  (called at once)


def _with_named_targets(
    plan: Plan, purchase: Purchase, space: "SpaceArguments | None"
) -> "tuple[Plan, SpaceArguments | None]":
    """Turn the names in the goal into positions, once the oracle's first answer has named the targets."""
    goal = purchase.sample.goal
    if not (len(purchase.labels) and goal and any(isinstance(each, str) for each in goal.targets or ())):
        return plan, space
    goal = goal.resolved(plan.profile.pool, purchase.names)
    purchase.sample = replace(purchase.sample, goal=goal)
    plan = replace(plan, goal=goal, config=replace(plan.config, signs=goal.signs))
    return plan, space and replace(space, target_names=purchase.names)
