"""The profiler: a slider for each factor, and a curve with its band for each target."""

from dataclasses import dataclass, replace

import numpy as np
from flask import Blueprint, Response, jsonify, render_template, request

from frugalfit.arrays import Floats
from frugalfit.campaign.what_if import Profile, Profiler, Slider, Trace
from frugalfit.errors import InputError
from frugalfit.inference.stating import chance_in_words
from frugalfit.page import forms
from frugalfit.page.recording import order_once
from frugalfit.page.replies import study, view, words
from frugalfit.page.study import CONFIDENCE
from frugalfit.views.charts import Axis, polyline
from frugalfit.views.curves import curve_plot
from frugalfit.views.runs import Figure, Setting, prediction_figure
from frugalfit.wording import figure, written

screens = Blueprint("what_if", __name__)

_HEIGHT, _TOP, _BOTTOM = 124, 6, 6
# Up to this many wide charts fit side by side on a desktop. More factors get narrow ones, of which seven fit.
_MOST_WIDE = 5
# These are a chart's width, and the left and right edges of its frame. page.css lines the sliders up with the edges.
_WIDE, _NARROW = (220, 44, 209), (160, 38.4, 152)
# With more curves than this for each factor, the sliders would be a screen apart.
_MOST_TARGETS = 4
_LONGEST_LEVEL = 16


@dataclass(frozen=True)
class Panel:
    """One target along one factor, in pixels."""

    target: str
    y: Axis
    points: Floats
    """Shape (values, 4): x, and then y for the prediction and for its low and high limits."""
    present: float
    limits: list[float]
    """The limits that the goal sets on the target."""

    @property
    def line(self) -> str:
        return polyline(self.points[:, 0], self.points[:, 1])

    @property
    def band(self) -> str:
        x, _, low, high = self.points.T
        return polyline(np.r_[x, x[::-1]], np.r_[low, high[::-1]])


@dataclass(frozen=True)
class Strip:
    """All targets along one factor, in pixels."""

    slider: Slider
    width: float
    x: Axis
    ticks: list[tuple[float, str]]
    values: list[float]
    """The slider's values at the points that are drawn."""
    present: float
    unknown: list[tuple[float, float]]
    """The start and the width of each stretch for which no results speak."""
    panels: list[Panel]
    setting: Setting


@screens.get("/what-if")
def frame() -> str:
    return render_template("what_if.html", view=view())


@screens.get("/what-if/body")
def body() -> str:
    """Show the sliders at the run that the address names, or else at the best."""
    if not view().question():
        return render_template("what_if_body.html", profiler=None)
    profiler, position = _profiler(), view().checked(request.args.get("run", _best_position(), int))
    profile = profiler.profile(position, profiler.values_at(position))
    (settings,) = view().settings_of(np.array([position]))
    return render_template(
        "what_if_body.html",
        view=view(),
        profiler=profiler,
        position=position,
        has_mixture=any(map(profiler.is_part, range(len(profiler.sliders)))),
        is_dense=len(profiler.sliders) > _MOST_WIDE,
        id=view().id_of(position),
        level_numbers=[_level_numbers(slider) for slider in profiler.sliders],
        held=[setting for setting in settings if setting.name in profiler.held],
        shown=_shown(profiler, profile),
    )


@screens.post("/what-if/move")
def move() -> Response:
    """Answer a slider: move it, with any parts of its mixture, and draw every curve through the new setting."""
    profiler, (position, values) = _profiler(), _setting()
    locked, slider = request.form.getlist("locked", int), request.form.get("slider", type=int)
    if slider is not None and slider in range(len(values)):
        to = _destination(profiler.sliders[slider], values[slider])
        wanted = profiler.checked([to if j == slider else value for j, value in enumerate(values)])
        values = profiler.moved(values, slider, wanted[[slider]], locked)[0]
    return jsonify(_shown(profiler, profiler.profile(position, values, locked)))


@screens.post("/what-if/order")
def order() -> Response:
    profiler, (position, values) = _profiler(), _setting()
    moved = zip(profiler.sliders, values.tolist(), profiler.values_at(position), strict=True)
    changes = {slider.name: slider.cell(value) for slider, value, before in moved if value != before}
    return order_once(lambda: study().campaign.ask_like(view().id_of(position), changes))


def _destination(slider: Slider, value: float) -> float:
    """Read where a slider is to go. A drag gives a share of the range, keys give steps, and typing gives the value."""
    if (share := forms.number("share", slider.name)) is not None:
        return slider.at_share(share)
    if (steps := forms.number("steps", slider.name)) is not None:
        return slider.stepped(value, int(steps))
    if (typed := forms.number("to", slider.name)) is None:
        raise InputError(f"{slider.name} has no value. Type a number.")
    return typed


def _profiler() -> Profiler:
    return view().once("profiler", lambda: Profiler(view().snapshot, CONFIDENCE))


def _setting() -> tuple[int, Floats]:
    """Read the position of the run that the sliders started from, and their present values."""
    return view().checked(request.form.get("run", -1, int)), _profiler().checked(request.form.getlist("value", float))


def _best_position() -> int:
    """Return the position of the goal's best row, or of the first measured one if the goal ranks none."""
    answer, model = view().status().answer, _profiler().model
    return int(answer.rows.ranking.positions[0] if answer.rows else model.sample.indices[model.has_label][0])


def _shown(profiler: Profiler, profile: Profile) -> dict[str, object]:
    """Return all that changes when a slider moves."""
    names, is_chance = profiler.settings.targets, profiler.model.options.loss.is_binary
    curves = view().curves()
    wanted = view().snapshot.plan().goal.targets or ()
    # A curve is drawn whole. Of its points, only the middle one and those in the goal get numbers and strips.
    hidden = {k for curve in curves for k in curve.targets if k not in (curve.middle, *wanted)}
    shown = [k for k in range(len(names)) if k not in hidden]
    figures = [prediction_figure(names[k], profile.estimates[k], is_chance) for k in shown]
    figures += [Figure(name, figure(value)) for name, value in profile.known.items()]
    known = [k for k in shown if np.isfinite(profile.estimates[k, 0])]
    plots = [curve_plot(view().required_question(), each, profile.estimates) for each in curves]
    drawn = sorted(known, key=lambda k: k not in wanted)[:_MOST_TARGETS]
    axes = {k: _target_axis(profiler, profile, k) for k in sorted(drawn)}
    chance = None if profile.chance is None or np.isnan(profile.chance) else chance_in_words(profile.chance)
    strips = [_strip(profiler, profile, j, axes) for j in range(len(profiler.sliders))]
    pairs = list(zip(profiler.sliders, profile.values.tolist(), strict=True))
    return {
        "values": profile.values.tolist(),
        "texts": [written(slider.cell(value)) for slider, value in pairs],
        "shares": [value if slider.levels else slider.share_of(value) for slider, value in pairs],
        "summary": render_template(
            "what_if_summary.html",
            figures=figures,
            plots=plots,
            chance=chance,
            cautions=list(map(words, profile.cautions)),
        ),
        "strips": [
            render_template("what_if_strip.html", strip=each, width=each.width, height=_HEIGHT) for each in strips
        ],
    }


def _target_axis(profiler: Profiler, profile: Profile, k: int) -> Axis:
    """Make target k's axis. It holds the results, so it stays still while sliders move, unless a prediction leaves it."""
    results = Axis.around(profiler.model.target_values(k), 0, 1, margin=0.15)
    curves = np.concatenate([profile.estimates[k], *(trace.estimates[k, :, 0] for trace in profile.traces)])
    ends = np.r_[0.0, 1.0] if profiler.model.options.loss.is_binary else np.r_[results.low, results.high, curves]
    return replace(Axis.around(ends, _HEIGHT - _BOTTOM, _TOP, margin=0.02), is_whole=False)


def _strip(profiler: Profiler, profile: Profile, j: int, axes: dict[int, Axis]) -> Strip:
    """Draw the targets that have `axes` along slider j."""
    slider, trace, value = profiler.sliders[j], profile.traces[j], profile.values[j]
    width, left, right = _NARROW if len(profiler.sliders) > _MOST_WIDE else _WIDE
    if slider.levels:
        places = np.arange(len(trace.values), dtype=float)
        x, present = Axis(-0.5, len(places) - 0.5, left, right), float(np.argmax(trace.values == value))
        numbers = _level_numbers(slider)
        ticks = [
            (pixel, numbers.get(level, level))
            for pixel, level in zip(x.pixels(places).tolist(), map(slider.cell, trace.values), strict=True)
        ]
    else:
        places, present = trace.values, value
        ends = min(slider.factor.low, value), max(slider.factor.high, value)  # Locked parts may cut a curve short.
        x = Axis(*ends, left, right, is_log=slider.factor.log)
        # Dates and durations are long, so there is room for two.
        two = [(float(x.pixels(at)), written(slider.cell(at))[:10]) for at in map(slider.at_share, (0.2, 0.8))]
        ticks = x.ticks(4 if width == _WIDE[0] else 3) if slider.is_plain else two
    setting = Setting.of(slider.name, slider.cell(value), slider.name in profiler.settings.smiles)
    panels = []
    for k, y in axes.items():
        points = np.c_[x.pixels(places), y.pixels(trace.estimates[k])]
        ends_of_specs = [end for spec in profiler.specs if spec.target == k for end in spec.limits]
        limits = [float(y.pixels(end)) for end in ends_of_specs if y.low < end < y.high]
        panels.append(Panel(profiler.settings.targets[k], y, points, float(y.pixels(profile.estimates[k, 0])), limits))
    unknown = _stretches(x, places, trace)
    return Strip(slider, width, x, ticks, trace.values.tolist(), float(x.pixels(present)), unknown, panels, setting)


def _level_numbers(slider: Slider) -> dict[str, str]:
    """Number molecules, and levels whose names are too long for an axis. Cut short, several might look the same."""
    is_long = any(len(level) > _LONGEST_LEVEL for level in slider.levels) or slider.name in view().settings.smiles
    return {level: str(number) for number, level in enumerate(sorted(slider.levels), 1) if is_long}


def _stretches(x: Axis, places: Floats, trace: Trace) -> list[tuple[float, float]]:
    """Find the stretches of a trace for which no results speak. Each point stands for the way halfway to its neighbours."""
    edges = x.pixels(np.r_[x.low, (places[1:] + places[:-1]) / 2, x.high])
    changes = edges[np.flatnonzero(np.diff(np.r_[False, trace.is_unknown, False]))].tolist()
    return [(start, round(end - start, 1)) for start, end in zip(changes[::2], changes[1::2], strict=True)]
