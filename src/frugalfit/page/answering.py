"""The answer to a study's goal, the next step, and how far the model can be trusted."""

from collections.abc import Sequence
from functools import partial

from flask import Blueprint, Response, render_template, request

from frugalfit.campaign.effects import population_of
from frugalfit.fitting.sensitivity import Sensitivity
from frugalfit.page import forms
from frugalfit.page.replies import done, download_file, folder, study, view, vocabulary
from frugalfit.page.study import CONFIDENCE
from frugalfit.report import write_report
from frugalfit.views.charts import held_out_plot
from frugalfit.views.findings import Findings
from frugalfit.views.matters import Matters

screens = Blueprint("answering", __name__)


@screens.get("/")
def answer() -> str:
    """Show the study's frame at once. The browser then asks for `body`, which may have to wait for a fit."""
    return render_template("answer.html", view=view())


@screens.get("/answer")
def body() -> str:
    status, found = view().status(study().aims), _findings()
    return render_template(
        "answer_body.html",
        view=view(),
        status=status,
        found=found,
        numbers=[name for name, kind in view().settings.kinds.items() if kind == "number"],
        aim=study().aims.get(status.goal.stop_option or ""),
    )


@screens.post("/aim")
def aim() -> Response:
    """Remember the error or the margin at which the user would stop, once the status has accepted it."""
    targets, found = view().settings.targets, _findings()
    # One field holds the miss for every point of a curve.
    field_of = {k: curve.targets[0] for curve in (found.curves if found else ()) for k in curve.targets}
    errors = {
        name: forms.number(f"error:{field_of.get(k, k)}", f"The miss in {name}") for k, name in enumerate(targets)
    }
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
    return render_template("model.html", checks=checks, left_out=len(targets) - len(checks))


@screens.get("/totals")
def totals() -> str:
    by = request.args.get("by", "")
    found = view().once(("totals", by), lambda: view().snapshot.totals(by, CONFIDENCE)) if by else []
    return render_template("totals.html", totals=found, by=by, is_chance=view().settings.loss == "logistic")


@screens.get("/report")
def report() -> Response:
    """Send the report as a file. It has its own styles, which the page's rules would not let it show."""
    with folder().scratch() as place:
        write_report(study().campaign, path := place / "report.html", **view().aim_among(study().aims))
        return download_file(path.read_bytes(), "report.html")


def _findings() -> Findings | None:
    """Return the study's findings, or None while there is no model."""
    if not (question := view().question()):
        return None
    work = partial(Findings.of, view().status(study().aims), question, view().settings_of, vocabulary())
    return view().once(("findings", repr(study().aims)), work)


def _checked() -> Sequence[int]:
    """List the targets whose models are shown."""
    return found.main if (found := _findings()) else ()


def _matters() -> Matters | None:
    sensitivity, names = Sensitivity(population_of(view().snapshot)), view().settings.targets
    return Matters.of({names[k]: sensitivity.indices(k, CONFIDENCE) for k in sorted(_checked())})
