"""The papers' instances, and the theorems at a small size."""

import numpy as np
import pytest
from helpers import fit_all, heavy_rows
from scipy.integrate import solve_ivp

import frugalfit as ff
from frugalfit import datasets, theory
from frugalfit.losses import as_link


def solved(instance, budget, method, seed, penalty=0):
    options = {"p": instance.p, "link": instance.link, "intercept": False, "penalty": penalty}
    return ff.learn(instance.X, instance.oracle, budget, method=method, rng=seed, **options).coef


@pytest.mark.parametrize(
    ("build", "p"),
    [*((datasets.hard_instance_one, p) for p in (1, 1.5, 2)), *((datasets.hard_instance_two, p) for p in (2, 3))],
)
def test_hard_instances_have_their_stated_optimum_and_the_solver_finds_it(build, p):
    block = build(1, 0.25, p=p, rng=0)
    assert min(block.loss([x]) for x in np.linspace(-10, 10, 401)) == pytest.approx(block.optimum)
    instance = build(5, 0.25, p=p, rng=1)
    assert instance.loss(instance.solution) == pytest.approx(instance.optimum)
    assert instance.loss(solved(instance, len(instance.y), "uniform", 0)) == pytest.approx(instance.optimum, rel=1e-4)


@pytest.mark.parametrize(("p", "right", "wrong"), [(2, 32, 40), (3, 128, 188), (4, 512, 880)])
def test_the_wrong_sign_costs_what_lemma_29_says(p, right, wrong):
    instance = datasets.hard_instance_two(1, 0.25, p=p, rng=0)
    assert (instance.loss(instance.solution), instance.loss(-instance.solution)) == pytest.approx((right, wrong))


@pytest.mark.parametrize(
    ("build", "p", "few", "many"), [(datasets.hard_instance_one, 2, 0.2, 3), (datasets.hard_instance_two, 3, 0.1, 1.9)]
)
def test_signs_are_found_only_past_the_lower_bound(build, p, few, many):
    def share_right(multiple):
        instances = [build(6, 0.2, p=p, rng=seed) for seed in range(10)]
        budget = round(multiple * 6 / 0.2**p)
        return np.mean(
            [np.sign(solved(i, budget, "uniform", s)) == np.sign(i.solution) for s, i in enumerate(instances)]
        )

    assert share_right(few) < 0.85 < share_right(many)


@pytest.mark.parametrize(("p", "link"), [(1, "relu"), (2, "sigmoid"), (3, "clip")])
def test_guarantee_4_holds_at_the_theorem_s_budget(p, link):
    """One row of 6,000 carries most of the signal, so uniform rows fail, and so does x = 0."""
    f, rng = as_link(link), np.random.default_rng(0)
    X = np.c_[np.abs(heavy_rows(6000, 2)), np.arange(6000) == 17]
    small = 0.3 / np.linalg.norm(X[:, :2].sum(axis=1), p)
    y = f(X @ [small, small, 0.9]) + 0.2 * f.lipschitz * small * rng.standard_normal(6000)
    best = fit_all(X, y, p=p, link=link, intercept=False)
    instance = datasets.Instance(X, y, f, p, best.coef, np.sum(np.abs(best.predict(X) - y) ** p))

    def successes(method, n=None):
        budget = theory.li_tai_budget(3, 0.2, p=p, n=n)
        return sum(
            instance.loss(solved(instance, budget, method, s, 0.2)) <= instance.guarantee(0.2) for s in range(10)
        )

    assert min(successes("one-stage", 6000), successes("two-stage")) >= 9
    assert successes("uniform", 6000) <= 3
    assert instance.loss(np.zeros(3)) > instance.guarantee(0.2)


def test_only_leveraged_volume_sampling_escapes_the_trap():
    trap, budget = datasets.volume_trap(), theory.leveraged_volume_budget(5, 0.2)
    assert trap.loss(np.linalg.lstsq(trap.X, trap.y)[0]) == pytest.approx(trap.optimum)
    standard, leveraged = (
        np.array([trap.loss(solved(trap, budget, method, seed)) for seed in range(60)]) / trap.optimum
        for method in ("volume", "leveraged-volume")
    )
    assert np.mean(standard >= 1.5) > 0.25
    assert np.mean(leveraged <= 1.2) >= 0.9


def test_budgets_grow_as_the_theorems_say():
    def ratio(**change):
        base = {"d": 100, "epsilon": 0.01, "p": 4}
        return theory.li_tai_budget(**base | change, n=10**6) / theory.li_tai_budget(**base, n=10**6)

    assert (ratio(d=200), ratio(epsilon=0.005), ratio(delta=0.01)) == pytest.approx((4, 16, 2))


def test_simulators_agree_with_an_adaptive_integrator():
    spring, surface = datasets.oscillator(3), datasets.surface_reaction(3)
    for (k, w), label in zip(spring.X, spring.oracle(np.arange(3)), strict=True):
        path = solve_ivp(
            lambda t, s, k=k, w=w: [s[1], 0.5 * np.cos(w * t) - 0.5 * s[1] - k * s[0]],
            (0, 20), [0.5, 0], t_eval=np.linspace(0, 20, 4000), rtol=1e-8, atol=1e-10,
        )  # fmt: skip
        assert label == pytest.approx(path.y[0].max(), rel=1e-3)
    for (x, y), label in zip(surface.X, surface.oracle(np.arange(3)), strict=True):
        a, g = 0.1 + np.exp(0.05 * x), 0.001 + 0.01 * np.exp(0.05 * y)
        path = solve_ivp(lambda t, r, a=a, g=g: a * (1 - r) - g * r - 10 * (1 - r) ** 2 * r, (0, 4), [0.9], rtol=1e-9)
        assert label == pytest.approx(path.y[0, -1], rel=1e-4)
