"""The lines of the speed table. Each turns a `Workload` into the job to time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LinearRegression, QuantileRegressor

import frugalfit as ff
from benchmarks.workload import CAMPAIGN, Workload
from frugalfit import ActiveRegressor, SingleIndexRegressor, candidates


@dataclass(frozen=True)
class Line:
    """`grown` names the sizes to try at ten times, and `usual` those that differ from `Workload`'s."""

    job: Callable
    grown: str = ""
    peer: tuple[str, Callable] | None = None
    usual: dict = field(default_factory=dict)

    def workload(self, grown=None):
        usual = Workload(**self.usual)
        return replace(usual, **{grown: 10 * getattr(usual, grown)}) if grown else usual


def _choosing(work, **options):
    return partial(ff.select, work.X, work.labels, rng=0, **options)


def _for_goal(work, goal):
    return work.learning(work.frame, goal=goal, round_size=work.round_size)


def _audit(work):
    return work.learning(labels=work.price * np.where(work.y > 1, 0.5, 1), goal=ff.Audit(work.price))


def _beyond_a_limit(work):
    return work.fitting(np.array([">0.5" if label > 0.5 else label for label in work.y], object), model="flexible")


def _answer(work, method, *arguments, **options):
    return partial(getattr(work.learning(model="flexible", **options)(), method), work.X, *arguments)


def _from_parquet(work):
    work.frame.write_parquet("pool.parquet", row_group_size=50_000)
    return work.learning(ff.open_pool("pool.parquet"))


def _from_dask(work):
    import dask.array

    return work.learning(dask.array.from_array(work.X, chunks=(50_000, -1)))


def _gram(work):
    return partial(np.matmul, work.X.T, work.X)


def _dppy(work):
    from dppy.finite_dpps import FiniteDPP

    def draw(X):
        spectrum = np.ones(work.columns), np.linalg.qr(X)[0]
        FiniteDPP("correlation", projection=True, K_eig_dec=spectrum).sample_exact(random_state=0)

    return partial(draw, work.X)


def _greedy_sampling(work):
    from skactiveml.pool import GreedySamplingX

    return partial(GreedySamplingX().query, work.X, np.full(work.rows, np.nan), batch_size=work.labels)


def _gaussian_process(work):
    kernel = ConstantKernel() * Matern(np.ones(work.columns), nu=2.5) + WhiteKernel(0.1)
    rows = ff.select(work.X, work.labels, rng=0).indices
    return partial(GaussianProcessRegressor(kernel, normalize_y=True).fit, work.X[rows], work.y[rows])


def _estimator(estimator):
    return lambda work: partial(estimator.fit, work.X, work.y)


def _mixture(work):
    parts = [f"x{j}" for j in range(work.columns)]
    Path("factors.csv").write_text("name,low,high\n" + "".join(f"{part},0,100\n" for part in parts))
    return ["candidates", "factors.csv", "-n", work.rows, "--mixture", "+".join(parts) + "=100"]


def _smiles(work):
    import rdkit  # noqa: F401

    atoms = np.random.default_rng(0).choice(["C", "CC", "CN", "CO", "C(C)", "C(F)", "c1ccccc1"], (work.rows, 6))
    return list(map("".join, atoms))


def _smiles_file(work):
    Path("pool.smi").write_text("".join(f"{smiles} m{k}\n" for k, smiles in enumerate(_smiles(work))))
    return ["init", CAMPAIGN, "--pool", "pool.smi", "--target", "y"]


def _structure_file(work):
    from rdkit import Chem

    with Chem.SDWriter("pool.sdf") as writer:
        for k, molecule in enumerate(map(Chem.MolFromSmiles, _smiles(work))):
            molecule.SetProp("_Name", f"m{k}")
            writer.write(molecule)
    return ["init", CAMPAIGN, "--pool", "pool.sdf", "--target", "y"]


def _workbook(work):
    work.table.drop("y0").write_excel("pool.xlsx")
    return ["init", CAMPAIGN, "--pool", "pool.xlsx", "--id", "id", "--target", "y0"]


def _within_ranges(work, goal):
    return partial(ff.learn, work.space, work.response, work.labels, goal=goal, round_size=work.round_size, rng=0)


def _trade_off(work):
    return ff.Pareto(*map(ff.Maximize, range(work.targets)))


def _joint_draws(work):
    distribution = work.fitting(model="flexible")().target(0).distribution
    return lambda: distribution.draws(work.X, 64, np.random.default_rng(0)).values(work.X)


def _curve(work):
    """Fit labels that are the points of one curve, whose height and rate depend on the row."""
    times = np.linspace(0.1, 1, work.targets)
    curves = (2 + work.y[:, :1]) * np.exp(-np.exp(work.X[:, [4]] / 4) * times)
    return work.fitting(curves + 0.02 * np.random.default_rng(5).standard_normal(curves.shape), model="flexible")


def _with_related(work):
    command = work.command("ask", "-n", 20, options=_SEARCH)
    ff.Campaign(CAMPAIGN).tell(work.earlier_file(), related="last year")
    return command


def _screen(work, address, options=()):
    """Request one screen of the page from a server that has not yet opened the study."""
    from frugalfit.page.app import create_app
    from frugalfit.page.folder import Folder

    work.command("status", options=options)

    def request():
        reply = create_app(Folder(Path.cwd())).test_client().get(f"/study/{CAMPAIGN}/{address}")
        assert reply.status_code == 200, reply.status

    return request


def _command(name, *arguments, options=()):
    return lambda work: work.command(name, *arguments, options=options)


_LONG, _GRAM, _SEARCH = {"rows": 200_000}, ("X'X", _gram), ("--goal", "maximize")
_MANY_LEVELS = {"rows": 20_000, "levels": 1000, "labels": 2000}
_TRADE_OFF = ("--goal", "maximize y0", "--goal", "minimize y1")
_SHARE = ("--goal", "share", "--spec", "y0 >= 1")
_LIBRARIES = "narwhals.stable.v2, numpy, polars, scipy.linalg, scipy.sparse, scipy.special, typer"
_IMPORTS = ("imports", lambda _: f"import gc; gc.disable(); import {_LIBRARIES}; gc.freeze()")
_QUICK_JOB = ("sh", "-c", "cksum | cut -c 1-3")

PYTHON = {
    "select": Line(_choosing, "rows labels columns", ("scikit-activeml", _greedy_sampling)),
    "select-long": Line(_choosing, "", _GRAM, {"rows": 500_000, "columns": 100, "labels": 500}),
    "select-p1": Line(partial(_choosing, p=1), "rows columns", _GRAM, _LONG),
    "select-volume": Line(partial(_choosing, method="volume", intercept=False), "rows", ("DPPy", _dppy), {"labels": 8}),
    "leverage": Line(
        lambda w: partial(ff.leverage_scores, w.X),
        "rows columns",
        ("QR", lambda w: partial(scipy.linalg.qr, w.X, mode="economic", check_finite=False)),
        _LONG,
    ),
    "linear": Line(lambda w: w.learning(w.frame), "rows labels columns targets levels"),
    "flexible": Line(lambda w: w.learning(w.frame, model="flexible"), "rows labels columns targets levels"),
    "flexible-fit": Line(
        lambda w: w.fitting(model="flexible"), "", ("scikit-learn", _gaussian_process), {"labels": 100}
    ),
    "named-link": Line(lambda w: w.learning(link="tanh"), "rows labels columns"),
    "learned-link": Line(lambda w: w.learning(link="auto"), "rows labels columns"),
    "logistic": Line(lambda w: w.learning(labels=1.0 * (w.y > 0), loss="logistic"), "rows labels columns"),
    "poisson": Line(lambda w: w.learning(labels=np.exp(w.y).round(), loss="poisson"), "labels"),
    "polynomial": Line(lambda w: w.learning(features=ff.Polynomial(2)), "rows labels"),
    "beyond-limit": Line(_beyond_a_limit, "labels columns"),
    "label-range": Line(lambda w: w.fitting(w.y.clip(-1, 1), model="flexible", label_range=(-1, 1)), "labels"),
    "prices": Line(lambda w: w.learning(cost=w.price), "rows labels"),
    "groups": Line(lambda w: w.learning(groups=w.group, group_cost=1), "rows labels groups"),
    "error-goal": Line(lambda w: w.learning(model="flexible", error=1e-3, round_size=w.round_size), "rounds"),
    "maximize": Line(lambda w: _for_goal(w, ff.Maximize()), "rows labels columns targets levels rounds"),
    "spec": Line(lambda w: _for_goal(w, ff.Spec(low=0.5)), "rows labels columns rounds"),
    "mean": Line(lambda w: _for_goal(w, ff.Mean()), "rows labels columns targets levels rounds"),
    "match": Line(lambda w: _for_goal(w, ff.Match(0.5)), "rows"),
    "pareto": Line(lambda w: _for_goal(w, _trade_off(w)), "rows", usual={"targets": 3}),
    "share": Line(lambda w: _for_goal(w, ff.Share(ff.Spec(low=1))), "rows"),
    "ranges": Line(lambda w: _within_ranges(w, ff.Maximize()), "labels columns"),
    "ranges-pareto": Line(lambda w: _within_ranges(w, _trade_off(w)), "columns", usual={"targets": 2}),
    "curve": Line(_curve, "targets", usual={"targets": 3}),
    "audit": Line(_audit, "rows labels"),
    "predict-interval": Line(lambda w: _answer(w, "predict_interval"), "rows labels"),
    "chance": Line(lambda w: _answer(w, "chance", ff.Spec(low=1)), "rows labels"),
    "joint-draws": Line(_joint_draws, "rows"),
    "sensitivity": Line(lambda w: _answer(w, "sensitivity"), "rows labels columns"),
    "best": Line(lambda w: _answer(w, "best", 10, ff.Maximize(spec=ff.Spec(high=1))), "rows"),
    "quantile": Line(lambda w: _answer(w, "quantile", 0.9, goal=ff.Mean()), "rows labels"),
    "totals-by": Line(lambda w: _answer(w, "totals_by", w.group), "rows groups"),
    "wide": Line(lambda w: w.learning(model="flexible"), "rows labels columns", _GRAM, {"columns": 384}),
    "sparse": Line(lambda w: w.learning(sparse.csr_array(w.X * (w.X > 1.5))), "rows", usual=_LONG),
    "parquet": Line(_from_parquet, "rows", usual=_LONG),
    "dask": Line(_from_dask, "rows", usual=_LONG),
    "candidates": Line(
        lambda w: partial(candidates, {f"x{j}": (0, 1) for j in range(w.columns)}, w.rows), "rows columns"
    ),
    "ActiveRegressor": Line(lambda w: partial(ActiveRegressor(w.labels, random_state=0).fit, w.X, w.y), "rows labels"),
    "SingleIndexRegressor": Line(
        _estimator(SingleIndexRegressor()), "rows columns", ("scikit-learn", _estimator(LinearRegression()))
    ),
    "SingleIndexRegressor-p1": Line(
        _estimator(SingleIndexRegressor(p=1)), "rows columns", ("scikit-learn", _estimator(QuantileRegressor(alpha=0)))
    ),
    "SingleIndexRegressor-auto": Line(_estimator(SingleIndexRegressor(link="auto")), "rows"),
}
COMMANDS = {
    "mixture": Line(_mixture, "columns", usual={"rows": 1000}),
    "init": Line(Workload.init_command, "rows columns"),
    "init-xlsx": Line(_workbook, "rows"),
    "init-smi": Line(_smiles_file, "rows", usual={"rows": 500}),
    "init-sdf": Line(_structure_file, "rows", usual={"rows": 500}),
    "ask": Line(_command("ask", "-n", 20), "rows labels", _IMPORTS),
    "ask-maximize": Line(_command("ask", "-n", 20, options=_SEARCH), "rows"),
    "ask-total": Line(_command("ask", "-n", 20, options=("--goal", "total")), "rows"),
    "ask-plate": Line(_command("ask", "-n", 20, "--same", "kind", options=_SEARCH), "levels"),
    "ask-ranges": Line(lambda w: w.command_within_ranges("ask", "-n", 20), "labels"),
    "ask-related": Line(_with_related, "labels"),
    "tell-old": Line(lambda w: w.command("tell", w.earlier_file(), "--old"), "rows"),
    "tell": Line(Workload.tell_command, "labels columns", _IMPORTS),
    "status": Line(_command("status"), "rows labels columns targets levels", _IMPORTS),
    "status-pareto": Line(_command("status", options=_TRADE_OFF), "rows", usual={"targets": 2}),
    "status-share": Line(_command("status", options=_SHARE), "rows"),
    "effects": Line(_command("effects"), "targets"),
    "tell-levels": Line(Workload.tell_command, usual=_MANY_LEVELS),
    "status-levels": Line(_command("status"), usual=_MANY_LEVELS),
    "best": Line(_command("best", options=_SEARCH), "rows"),
    "predict": Line(_command("predict", "--full"), "rows"),
    "total": Line(_command("total", "--by", "kind"), "levels"),
    "validate": Line(lambda w: w.command("validate", w.labelled_file())),
    "report": Line(_command("report", "--out", "report.html"), "targets"),
    "export": Line(_command("export"), "labels"),
    "run": Line(lambda w: w.command("run", "--budget", w.labels, "--", *_QUICK_JOB), "labels"),
    "backtest": Line(lambda w: ["backtest", w.labelled_file(), "--id", "id", "--target", "y0", "--trials", 3]),
}
SCREENS = {
    "answer": Line(lambda w: _screen(w, "answer", _SEARCH), "rows labels"),
    "effects": Line(lambda w: _screen(w, "effects"), "labels"),
    "runs": Line(lambda w: _screen(w, "runs"), "labels"),
    "list": Line(lambda w: _screen(w, "list/table?state=all"), "rows"),
    "history": Line(lambda w: _screen(w, "history"), "labels"),
    "what-if": Line(lambda w: _screen(w, "what-if/body"), "rows columns"),
}
LINES = {
    prefix + name: line
    for prefix, lines in {"": PYTHON, "cli-": COMMANDS, "page-": SCREENS}.items()
    for name, line in lines.items()
}


def prepare(name, grown=None):
    return LINES[name].job(LINES[name].workload(grown))


def prepare_peer(name):
    return LINES[name].peer[1](LINES[name].workload())
