"""What the report tells below the answer: the progress, each factor's effect, and a map around the best run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from frugalfit.fitting.error_history import ErrorHistory, label_counts
from frugalfit.goals.stopping import ErrorRule
from frugalfit.inference.spec import SURE
from frugalfit.plots.search import draw_map
from frugalfit.report.pictures import picture
from frugalfit.report.subject import Subject
from frugalfit.views.answer import AnswerView
from frugalfit.views.charts import Plot
from frugalfit.views.effects import EffectView, Grid, effect_views, grid_of
from frugalfit.views.progress import error_plot, estimate_plot

# So many factors are traced for a single target, and half as many for each of several.
_MOST_CURVES = 6
# A factor is shown if its share of the variance is at least this much of the strongest's, which is 3% of its effect.
_LEAST_SIZE = 0.03**2
# Fewer values than this make a table, since contours would show shapes between them that nothing supports.
_LEAST_FOR_CONTOURS = 12


@dataclass(frozen=True)
class Map:
    """One target over two factors, as either a `grid` of numbers or a `picture` of contours."""

    target: str
    factors: Sequence[str]
    id: str
    """The run whose other settings are kept."""
    sure: float | None
    """The chance of meeting the specs that is marked, if there are specs."""
    has_gaps: bool
    """Whether some of the settings cannot be made."""
    grid: Grid | None
    picture: str | None


def progress_of(subject: Subject, answer: AnswerView, k: int) -> Plot | None:
    """Chart how the goal's own answer has come on. Where it has no number or chart, that is the error of target k."""
    status = subject.status
    if own := [plot for plot in answer.plots if not plot.chart.is_leading]:
        return own[0]
    if answer.plots or status.answer.is_too_early:
        return None
    if estimates := status.answer.estimates:
        name = next(name for name in ("misstatement", "total", *estimates) if name in estimates)
        stages = [
            (model, found.estimates[name]) for model, found in subject.earlier_answers() if name in found.estimates
        ]
        models, values = zip(*stages, (subject.fitted, estimates[name]), strict=True)
        return estimate_plot(label_counts(models, k), values, name) if stages else None
    goal = next((rule.limit(k) for rule in status.rules if isinstance(rule, ErrorRule)), None)
    return error_plot(ErrorHistory.of(subject.stages(k), k, status.confidence, goal), subject.settings.targets[k], goal)


def effects_of(subject: Subject, targets: Sequence[int]) -> dict[str, list[EffectView]]:
    """Trace each target along the factors that move it most."""
    found = {}
    for k in targets:
        ranked, effects, name = subject.indices(k).ranked, subject.effects(k), subject.settings.targets[k]
        parts = [each.input for each in ranked if each.size > _LEAST_SIZE * ranked[0].size and not each.input.is_block]
        most = _MOST_CURVES if len(targets) == 1 else _MOST_CURVES // 2
        curves = [effects.curve(part, subject.status.confidence) for part in parts[:most]]
        found[name] = effect_views([curve for curve in curves if len(curve.values) > 1], name, subject.settings.smiles)
    return found


def map_of(subject: Subject) -> Map | None:
    """Map the two factors that matter most around the answer's first run, if it has one."""
    if not (table := subject.status.answer.rows) or subject.status.answer.is_too_early:
        return None
    k, best = table.targets[0], table.ranking.positions[:1]
    name, ranked = subject.settings.targets[k], [effect.input for effect in subject.indices(k).ranked]
    if not (found := subject.effects(k).slice_through(best[0], ranked, tuple(table.specs))):
        return None
    summary, grid, drawn = subject.status.targets[name].summary, None, None
    is_smooth = min(map(len, found.values)) >= _LEAST_FOR_CONTOURS and all(p.kind != "category" for p in found.inputs)
    if is_smooth:
        drawn = picture(partial(draw_map, found, name=name), 5.6, 3.8)
    elif not (grid := grid_of(found, summary.error.value, summary.loss.is_binary, subject.settings.smiles)):
        return None
    is_marked = found.chance is not None and bool(np.any(found.chance >= SURE))
    factors, (id_,) = [part.name for part in found.inputs], subject.question.ids_of(best)
    return Map(name, factors, id_, SURE if is_marked else None, bool(np.isnan(found.mean).any()), grid, drawn)
