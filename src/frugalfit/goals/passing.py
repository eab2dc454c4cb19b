"""The share of a pool that meets some specs, with limits from the model's joint draws.

Each draw is a function that could be the truth, and so gives one count of the rows that pass. The estimate is the median
of those counts, and the limits are their quantiles. Unlike the limits in `inference/shares.py`, these rest on the model.
In return they can be narrow for a share that random rows would never meet.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, ndtri

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.fitting import Fit
from frugalfit.fronts import command, option
from frugalfit.geometry import PoolProfile
from frugalfit.geometry.inclusion import inclusion_probabilities, systematic_sample
from frugalfit.goals.answer import TOO_EARLY, Answer, Question
from frugalfit.goals.near_limits import near_limits, pass_chances, with_labels
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import Spec
from frugalfit.inference.stating import limits_in_words
from frugalfit.inference.uncertainty import Reason, unseen_share
from frugalfit.limits import MAX_CANDIDATES
from frugalfit.notices import Notice
from frugalfit.wording import counted, percent

# With so many draws, a limit of a 90% interval is off by about a tenth of a standard deviation.
_DRAWS = 400
# A row's draws cost far more than its chance, so at most this many rows stand for all those in doubt.
_DRAWN_ROWS = 2000
# If the user sets no margin, a pool counts as too small once its own error is above this share of the estimate.
_USUAL_MARGIN = 0.2


@dataclass(frozen=True, eq=False)
class PassingShare:
    """What a fit believes of the share of its own pool that meets all of the specs."""

    fit: Fit
    profile: PoolProfile
    specs: Sequence[Spec]
    among: Mask | None = None
    """The rows that count. By default, all do."""

    @property
    def rows(self) -> int:
        return len(self.profile.pool) if self.among is None else int(self.among.sum())

    @cached_property
    def sides_seen(self) -> tuple[bool, bool]:
        """Whether any measured row has passed, and whether any has failed."""
        labels = [self.fit.target_labels(spec.target) for spec in self.specs]
        is_met = np.array([spec.is_met(own) for spec, own in zip(self.specs, labels, strict=True)])
        return bool(is_met.all(axis=0).any()), bool((~is_met & np.isfinite(labels)).any())

    @cached_property
    def has_model(self) -> bool:
        """Whether every target's labels are enough, and differ enough, to say how far its predictions may miss."""
        return all(self.fit.target_summary(spec.target, 0.9).has_error for spec in self.specs)

    def unseen(self, confidence: float) -> float:
        """Return the largest share of the pool that all the rows which no label chose could have missed."""
        found = [self.fit.target(spec.target).uncertainty for spec in self.specs]
        return max(unseen_share(each.drawn, each.on_offer, confidence) for each in found)

    def estimate(self, confidence: float) -> Estimate:
        """Estimate the share. If the pool is a draw from distributions, the limits are for the share of those."""
        counts, rows = self._counts, self.rows
        shares = counts / rows
        if self.profile.is_fair_draw:
            # The pool's count is itself binomial. This is the true share's posterior under Jeffreys' prior.
            counts = counts.repeat(25)
            shares = np.random.default_rng(0).beta(counts + 0.5, rows - counts + 0.5)
        return self._with_limits(shares, confidence)

    def within_pool(self, confidence: float) -> Estimate:
        """Estimate the share of the pool's own rows. The distance between these limits is all that labels can shrink."""
        return self._with_limits(self._counts / self.rows, confidence)

    def pool_margin(self, confidence: float) -> float:
        """Return the relative margin that would be left if every row had its label. It is 0 for the user's own table."""
        if not self.profile.is_fair_draw:
            return 0.0
        count = max(float(np.median(self._counts)), 1)
        low, high = betaincinv(count + 0.5, self.rows - count + 0.5, [(1 - confidence) / 2, (1 + confidence) / 2])
        return float(max(high * self.rows / count - 1, 1 - low * self.rows / count))

    def answer(self, question: Question, specs_in_words: str, margin: float | None = None) -> Answer:
        """State the share, and what it rests on. `margin` is the relative one that the user wants, if any."""
        confidence, whole = question.confidence, "cases" if self.profile.is_fair_draw else "rows"
        if not self.has_model:
            text = f"It is too early to say what share meets {specs_in_words}: the labels are too few, or all equal."
            return Answer(details={"share": None}, notices=[Notice(TOO_EARLY, text)])
        found, notices = self.estimate(confidence), []
        basis = "This interval relies on the model being right"
        if self.profile.is_fair_draw:
            basis += f", and allows for the pool being a random sample of {counted(self.rows, 'row')}"
        if unseen := self.unseen(confidence):
            basis += ". The labels could have missed a separate region that behaves differently, "
            basis += f"which could hold up to {percent(unseen)} of the {whole}"
        if not all(self.sides_seen):
            side = "missed" if self.sides_seen[0] else "met"
            notices.append(Notice("one_side_seen", f"No label has {side} the spec yet, so the share may be far off."))
        elif self.pool_margin(confidence) > (margin or _USUAL_MARGIN):
            notices.append(Notice("small_pool", self._too_small(confidence, margin or _USUAL_MARGIN)))
        headline = f"The share of {whole} that meet {specs_in_words} is {_in_words(found, confidence)}."
        return Answer([headline, f"{basis}."], {"share": found}, notices=notices)

    def _too_small(self, confidence: float, margin: float) -> str:
        count = max(float(np.median(self._counts)), 1)
        # A binomial count k is within z / sqrt(k) of its mean. Twice those rows leave room for the model's doubt too.
        needed = float(f"{2 * (ndtri((1 + confidence) / 2) / margin) ** 2 * self.rows / count:.1g}")
        remedy = f"Accept a wider {option('margin')}, since no pool can have enough rows."
        if self.rows < MAX_CANDIDATES:
            remedy = (
                f"Enlarge it with {command('configure', size=int(min(needed, MAX_CANDIDATES)))}. Every label is kept."
            )
        return (
            f"The pool is too small for so rare an outcome. Only about {count:,.0f} of its {self.rows:,} rows meet the "
            f"spec, so no number of labels can bring the limits closer than {percent(self.pool_margin(confidence))} "
            f"of the share. {remedy}"
        )

    def _with_limits(self, shares: Floats, confidence: float) -> Estimate:
        value = float(np.median(self._counts)) / self.rows
        if not self.has_model:
            return Estimate(value, 0.0, 1.0, Reason.TOO_FEW)
        low, high = np.quantile(shares, [(1 - confidence) / 2, (1 + confidence) / 2]).tolist()
        # A model that has never seen one side cannot vouch for its size. Only the rows that no label chose can.
        (has_passed, has_failed), unseen = self.sides_seen, self.unseen((1 + confidence) / 2)
        return Estimate(
            value, min(low, value, 1 if has_failed else 1 - unseen), max(high, value, 0 if has_passed else unseen)
        )

    @cached_property
    def _counts(self) -> Floats:
        """How many rows pass in each draw: those that probably do, corrected by the rows in doubt that the draw turns."""
        chances = pass_chances(self.fit, self.profile.pool, self.specs)
        if self.among is not None:
            chances = chances * self.among
        if not self.has_model:
            return np.array([chances.sum()])
        # A fixed seed makes the answer depend on the labels alone.
        rng, is_likely = np.random.default_rng(0), chances > 0.5
        positions, weights = _rows_in_doubt(chances, rng)
        if not len(positions):
            return np.full(_DRAWS, float(is_likely.sum()))
        rows, passes = self.profile.pool.take(positions), np.ones((len(positions), _DRAWS))
        for spec in self.specs:
            draws = near_limits(self.fit, spec.target).draws(rows, _DRAWS, rng)
            passes *= with_labels(self.fit, spec, positions, spec.is_met(draws.labels(rows, rng)).astype(float))
        return (is_likely.sum() + weights @ (passes - is_likely[positions, None])).clip(0, self.rows)


def _in_words(share: Estimate, confidence: float) -> str:
    """Write a share with its limits. Digits that follow the limits' distance would round a far smaller share to 0."""
    value, low, high = share
    text = limits_in_words(share, confidence, True)
    if high > 3 * value:
        text = f"{percent(value)} ({percent(confidence)} sure: {percent(low)} to {percent(high)})"
    return f"{text}, or about 1 in {float(f'{1 / value:.2g}'):,.0f}" if 0 < value < 0.01 else text


def _rows_in_doubt(chances: Floats, rng: np.random.Generator) -> tuple[Positions, Floats]:
    """Return the sorted positions of some rows that could fall on either side, and how many rows each stands for.

    If there are too many, each is taken in proportion to its standard deviation (Neyman's allocation), and at even
    steps through the order of the chances. No row is written off as sure, since a million slight doubts add up.
    """
    doubtful = np.flatnonzero((chances > 0) & (chances < 1))
    if len(doubtful) <= _DRAWN_ROWS:
        return doubtful, np.ones(len(doubtful))
    doubtful = doubtful[np.argsort(chances[doubtful], kind="stable")]
    inclusion = inclusion_probabilities(np.sqrt(chances[doubtful] * (1 - chances[doubtful])), _DRAWN_ROWS)
    taken = systematic_sample(inclusion, rng)
    taken = taken[np.argsort(doubtful[taken])]
    return doubtful[taken], 1 / inclusion[taken]
