"""The native call for many arrays, on PyTorch's threads and on Lanewise's own."""

import numpy as np
import pytest

from lanewise import _core
from lanewise.optim import _calls

KERNELS = {kernel.name: kernel for kernel in _core.library_kernels()}


@pytest.fixture(params=[None, _calls._OPENMP], ids=["pool", "openmp"])
def call_many(request):
    def run(*groups, counted=False):
        groups = [(KERNELS[name], *rest, counted) for name, *rest in groups]
        _core.call_many(groups, request.param, 3)

    return run


def test_pytorchs_openmp_is_found():
    assert _calls._OPENMP is not None
    assert _core.OpenMp.of(_core.__file__.encode()) is None


def test_every_call_runs_once(call_many):
    arrays = [np.full(n, n, np.float32) for n in [*range(0, 5000, 25), 300_000]]
    rows = [(array, np.ones_like(array)) for array in arrays]
    call_many(("accumulate", rows[::2], {}), ("accumulate", rows[1::2], {}), ("sgd", [], {}))
    assert all((array == len(array) + 1).all() for array in arrays)


@pytest.mark.parametrize("step", [1, -1])
def test_calls_that_share_memory_keep_their_order(call_many, step):
    chain = np.ones((200, 5000), np.float32)[:, ::step]
    call_many(("accumulate", list(zip(chain[1:], chain[:-1], strict=True)), {}))
    assert (chain == np.arange(1, 201)[:, None]).all()


@pytest.mark.parametrize(
    ("row", "shared", "error", "message"),
    [
        (lambda x: (x,), {}, TypeError, "argument 'g' is missing"),
        (lambda x: (x, "g"), {}, TypeError, "argument 'g' "),
        (lambda x: (x, x, x), {"lr": 1.0}, TypeError, "at most 2 arguments"),
        (lambda x: (x, x), {"rate": 1.0}, TypeError, "no argument 'rate'"),
        (lambda x: (x, x), {"lr": "fast"}, TypeError, "'lr' must be a float"),
        (lambda x: (x[1:], x[:-1]), {}, ValueError, "overlap"),
    ],
)
def test_a_bad_call_stops_the_earlier_ones(call_many, row, shared, error, message):
    x, ones = np.ones((2, 8), np.float32)
    with pytest.raises(error, match=message):
        call_many(("accumulate", [(x, ones)], {}), ("sgd", [row(x)], shared))
    assert (x == 1).all()


def test_counters_give_the_step_and_advance_only_on_success(call_many):
    def row(counter):
        return *np.ones((3, 4), np.float32), counter

    good = row(np.array(2, np.float32))
    for bad, error in [(np.array(2), TypeError), (np.array(np.nan, np.float32), ValueError)]:
        with pytest.raises(error, match="argument 'step'"):
            call_many(("adagrad", [good, row(bad)], {}), counted=True)
    assert (good[0][0], good[-1]) == (1, 2)
    call_many(("adagrad", [good], {"lr": 1.0, "lr_decay": 0.5}), counted=True)
    assert (good[0][0], good[-1]) == (pytest.approx(1 - 0.5 / 2**0.5), 3)


def test_checking_a_call_does_not_run_it(call_many):
    logits, target = np.ones((2, 40), np.float32), np.zeros(2, np.int64)
    loss = np.zeros(2, np.float32)
    with pytest.raises(ValueError, match="in call 2 of 2"):
        call_many(("cross_entropy", [(logits, target, loss), (logits, target[1:], loss)], {}))
    assert not loss.any()
