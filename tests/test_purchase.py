"""No paid label is lost, and none is bought twice."""

import numpy as np
import pytest
from helpers import curved_labels, excess, heavy_rows

import frugalfit as ff

X = heavy_rows(1000, 3)
Y = curved_labels(X)


class Lab:
    def __init__(self, calls_that_work=np.inf, mishap=None):
        self.calls, self.calls_that_work, self.mishap = [], calls_that_work, mishap

    def __call__(self, rows):
        if len(self.calls) >= self.calls_that_work:
            return self.mishap(rows)
        self.calls.append(rows.tolist())
        return Y[rows]

    @property
    def paid(self):
        return [row for call in self.calls for row in call]


def raising(error):
    def mishap(rows):
        raise error

    return mishap


@pytest.mark.parametrize("method", ["auto", "lewis", "two-stage"])
def test_oracle_is_asked_once_for_each_row_in_small_calls(method):
    lab = Lab()
    model = ff.learn(X, lab, 70, method=method, batch_size=16, rng=0)
    assert lab.paid == model.sample.indices.tolist()
    assert len(set(lab.paid)) == len(lab.paid) <= 70
    assert max(map(len, lab.calls)) == 16


@pytest.mark.parametrize("method", ["auto", "leveraged-volume"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_exception_carries_the_labels_paid_for(method, error):
    lab = Lab(2, raising(error()))
    with pytest.raises(error) as caught:
        ff.learn(X, lab, 200, method=method, rng=0)
    sample, labels = caught.value.sample, caught.value.labels
    assert sample.indices.tolist() == lab.paid
    np.testing.assert_array_equal(labels, Y[lab.paid])
    assert sample.weights.sum() == pytest.approx(1000, rel=0.4)
    assert excess(ff.fit(X, sample, labels), X, Y) < 0.3


def test_an_answer_of_the_wrong_length_is_kept_too():
    with pytest.raises(ff.InputError, match="one label for each row") as caught:
        ff.learn(X, Lab(1, lambda rows: Y[rows[1:]]), 100, rng=0)
    assert len(caught.value.labels) == 32
    np.testing.assert_array_equal(caught.value.answer, Y[caught.value.rows[1:]])


def test_an_infinite_label_does_not_cost_its_neighbours():
    with pytest.raises(ff.InputError, match="infinite") as caught:
        ff.learn(X, Lab(0, lambda rows: np.r_[np.inf, Y[rows[1:]]]), 100, rng=0)
    np.testing.assert_array_equal(caught.value.labels, np.r_[np.nan, Y[caught.value.sample.indices[1:]]])


def test_an_oracle_may_reuse_its_buffers():
    buffer = np.empty(10)

    def oracle(rows):
        buffer[:] = Y[rows]
        rows[:] = 0
        return buffer

    model = ff.learn(X, oracle, 40, batch_size=10, rng=0)
    np.testing.assert_array_equal(model.labels, Y[model.sample.indices])
