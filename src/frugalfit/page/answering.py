"""The answer to a study's goal, the next step, and how far the model can be trusted."""

import math

from flask import Blueprint, Response, render_template, request

from frugalfit.campaign.effects import population_of
from frugalfit.campaign.first_order import next_order_size
from frugalfit.fitting.sensitivity import Sensitivity
from frugalfit.fitting.summary import Summary
from frugalfit.inference.stating import with_limits
from frugalfit.page import forms
from frugalfit.page.replies import done, download_file, folder, names_in, study, view
from frugalfit.page.study import CONFIDENCE
from frugalfit.report import write_report
from frugalfit.views.answer import AnswerView
from frugalfit.views.charts import held_out_plot
from frugalfit.views.matters import Matters
from frugalfit.views.runs import Figure
from frugalfit.wording import rough

screens = Blueprint("answering", __name__)

# Each target's check takes a pass through the model for each factor. A curve's thirty points would bury the page.
_MOST_CHECKED = 4


@screens.get("/")
def answer() -> str:
    """Show the study's frame at once. The browser then asks for `body`, which may have to wait for a fit."""
    return render_template("answer.html", view=view())


@screens.get("/answer")
def body() -> str:
    status, question = view().status(study().aims), view().question()
    found = question and AnswerView.of(status.answer, question, view().settings_of, names_in(view().settings))
    return render_template(
        "answer_body.html",
        view=view(),
        status=status,
        answer=found,
        errors=[_error(name, target.summary) for name, target in status.targets.items() if target.summary.has_error],
        numbers=[name for name, kind in view().settings.kinds.items() if kind == "number"],
        first_size=None if view().ledger.order_sizes or question else next_order_size(view().snapshot),
        aim=study().aims.get(status.goal.stop_option or ""),
    )


@screens.post("/aim")
def aim() -> Response:
    """Remember the error or the margin at which the user would stop, once the status has accepted it."""
    targets = view().settings.targets
    errors = {name: forms.number(f"error:{k}", f"The miss in {name}") for k, name in enumerate(targets)}
    aims = {"error": {name: size for name, size in errors.items() if size is not None}, "margin": forms.text("margin")}
    aims = {name: given for name, given in aims.items() if given}
    view().status(aims)
    study().aims = aims
    return done()


@screens.get("/effects")
def effects() -> str:
    return render_template("effects.html", matters=view().once(("effects", *_checked()), _matters))


@screens.get("/model")
def model() -> str:
    fit, targets = view().required_question().fit, list(view().status(study().aims).targets.items())
    checks = [(*targets[k], held_out_plot(fit, k, targets[k][0])) for k in _checked()]
    return render_template("model.html", checks=checks, left_out=max(len(targets) - _MOST_CHECKED, 0))


@screens.get("/totals")
def totals() -> str:
    by = request.args.get("by", "")
    found = view().once(("totals", by), lambda: view().snapshot.totals(by, CONFIDENCE)) if by else []
    return render_template("totals.html", totals=found, by=by, with_limits=with_limits)


@screens.get("/report")
def report() -> Response:
    """Send the report as a file. It has its own styles, which the page's rules would not let it show."""
    aims, option = study().aims, view().snapshot.plan().goal.stop_option
    with folder().scratch() as place:
        write_report(
            study().campaign, path := place / "report.html", **{name: aims[name] for name in aims if name == option}
        )
        return download_file(path.read_bytes(), "report.html")


def _error(name: str, summary: Summary) -> Figure:
    """The error has the same digits as in `Summary.accuracy`, which stands beside it."""
    value, low, high = (0, 0, math.inf) if summary.is_exact else summary.error
    return Figure(
        f"typical miss in {name}", rough(value), f"{rough(low)} to {rough(high)}" if high < math.inf else None
    )


def _checked() -> list[int]:
    """List the targets whose models are shown, with those of the goal first."""
    status = view().status(study().aims)
    fitted = [k for k, target in enumerate(status.targets.values()) if target.summary.has_error]
    return sorted(fitted, key=lambda k: k not in (status.goal.targets or ()))[:_MOST_CHECKED]


def _matters() -> Matters | None:
    sensitivity, names = Sensitivity(population_of(view().snapshot)), view().settings.targets
    return Matters.of({names[k]: sensitivity.indices(k, CONFIDENCE) for k in _checked()})
