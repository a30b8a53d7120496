"""What the tests of lanewise.optim share."""

import copy
from functools import partial

import pytest
import torch

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
PAIRS = [(F32, F32), (F16, F32), (BF16, F32), (F16, F16), (BF16, BF16)]
SHAPES = [(), (0,), (1,), (37,), (5, 67), (70_001,)]


class PublishedLion(torch.optim.Optimizer):
    def __init__(self, params, lr=1e-4, betas=(0.9, 0.99), weight_decay=0, maximize=False):
        defaults = {"lr": lr, "betas": betas, "weight_decay": weight_decay, "maximize": maximize}
        super().__init__(params, defaults)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for p in group["params"]:
                g = -p.grad if group["maximize"] else p.grad
                m = self.state[p].setdefault("exp_avg", torch.zeros_like(p))
                p -= group["lr"] * (
                    (beta1 * m + (1 - beta1) * g).sign() + group["weight_decay"] * p
                )
                m.copy_(beta2 * m + (1 - beta2) * g)


CASES = [
    ("Adam", {}),
    ("Adam", {"weight_decay": 0.1, "betas": (0.8, 0.9), "eps": 1e-3, "maximize": True}),
    ("Adam", {"weight_decay": 0.1, "betas": (0.8, 0.5), "amsgrad": True}),
    ("Adam", {"weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("AdamW", {}),
    ("AdamW", {"weight_decay": 0.3, "betas": (0.0, 0.5), "amsgrad": True, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"weight_decay": 0.1, "lr_decay": 0.2, "initial_accumulator_value": 0.5}),
    ("Adagrad", {"maximize": True, "eps": 1e-2}),
    ("SGD", {"weight_decay": 0.1, "maximize": True}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "maximize": True}),
    ("Lion", {}),
    ("Lion", {"weight_decay": 0.3, "betas": (0.7, 0.8), "maximize": True}),
]
each_case = pytest.mark.parametrize(("name", "options"), CASES, ids=str)


def peer(name):
    return PublishedLion if name == "Lion" else getattr(torch.optim, name)


def make_params(dtype=F32, shapes=SHAPES):
    random = torch.Generator().manual_seed(0)
    return [torch.nn.Parameter(torch.randn(s, generator=random).to(dtype)) for s in shapes]


def clones(params, dtype=None):
    return [torch.nn.Parameter(p.detach().to(dtype or p.dtype, copy=True)) for p in params]


def set_grads(seed, *copies, scale=1.0):
    """Gives each copy the first one's gradients. None is near 0, where rounding flips a sign."""
    random = torch.Generator().manual_seed(seed + 1)
    for first, *others in zip(*copies, strict=True):
        noise = torch.randn(first.shape, generator=random)
        first.grad = ((noise + noise.sign()) * scale).to(first.dtype)
        for other in others:
            other.grad = first.grad.to(other.dtype, copy=True)


def train(optimizer, steps):
    for seed in steps:
        set_grads(seed, [p for group in optimizer.param_groups for p in group["params"]])
        optimizer.step()


def tensors(optimizer):
    """A copy of everything that a step may change."""
    params = [p for group in optimizer.param_groups for p in group["params"]]
    states = [optimizer.state.get(p, {}) for p in params]
    return copy.deepcopy([{**s, "param": p.detach()} for p, s in zip(params, states, strict=True)])


assert_same = partial(torch.testing.assert_close, rtol=0, atol=0)


def assert_near(actual, exact, roundings):
    """Allows so many f32 roundings of values near 1, and one rounding to a 16-bit type."""
    assert len(actual) == len(exact)
    for ours, theirs in zip(actual, exact, strict=True):
        assert ours.keys() == theirs.keys()
        for key, value in ours.items():
            slack = roundings * 2.0**-24
            stored = 0 if value.dtype == F32 else torch.finfo(value.dtype).eps / 2
            torch.testing.assert_close(
                value.double(), theirs[key].double(), rtol=slack + stored, atol=slack
            )
