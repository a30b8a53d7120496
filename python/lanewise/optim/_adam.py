"""Adam and AdamW, with the fused mixed-precision step and rollback."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lanewise.optim._base import (
    Group,
    Number,
    Optimizer,
    Params,
    counter,
    direction,
    empty_state,
    evaluate,
    hooked,
)
from lanewise.optim._calls import Calls, Row, Scalars
from lanewise.optim._step import State, Step

_CLIP_EPSILON = 1e-6  # That of torch.nn.utils.clip_grad_norm_.


class Adam(Optimizer):
    """`torch.optim.Adam`, with these further arguments.

    bias_correction: whether to correct the moments for having started at 0.
    state_dtype: the type of the moments of 16-bit parameters: float32, or their own.
    mixed_precision: keeps float32 master weights for 16-bit parameters, and checks gradients.
    max_grad_norm: clips gradients to this global 2-norm, and checks them.

    A step that checks gradients sets `grad_norm` to their norm, unscaled and not yet clipped. If
    any is not finite, it sets `skipped` and changes nothing. Gradients are never written.
    """

    _SAVED_OPTIONS = ("lr", "betas", "eps", "weight_decay")

    grad_norm: float | None = None
    skipped = False
    _last_step: list[tuple[list[Tensor], Scalars, bool]] | None = None  # For each group.

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-3,
        betas: tuple[Number, Number] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
        bias_correction: bool = True,
        state_dtype: torch.dtype = torch.float32,
        mixed_precision: bool = False,
        max_grad_norm: float | None = None,
    ) -> None:
        if mixed_precision and state_dtype != torch.float32:
            raise ValueError(f"mixed_precision needs float32 state; got state_dtype={state_dtype}")
        if max_grad_norm is not None and not max_grad_norm > 0:
            raise ValueError(f"max_grad_norm must be above 0, or None; got {max_grad_norm}")
        self.mixed_precision = mixed_precision
        self.max_grad_norm = max_grad_norm
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
            "bias_correction": bias_correction,
        }
        super().__init__(params, defaults, state_dtype)

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if len(group["betas"]) != 2 or not all(0 <= beta < 1 for beta in group["betas"]):
            raise ValueError(f"betas must be two numbers in [0, 1); got {group['betas']}")

    @property
    def _step_supports_amp_scaling(self) -> bool:
        """Has torch.amp.GradScaler set `grad_scale` and `found_inf`, and leave gradients scaled."""
        return self.mixed_precision or self.max_grad_norm is not None

    @hooked
    def step(
        self, closure: Callable[[], Any] | None = None, *, loss_scale: Number | None = None
    ) -> Any:
        """Updates each parameter that has a gradient, or else raises and changes nothing.

        With a `loss_scale`, gradients are checked, and divided by it as they are read.
        """
        loss = evaluate(closure)
        with torch.set_grad_enabled(False):
            factor = self._gradient_factor(loss_scale)
            self.skipped = factor is None
            step = Step(self.state)
            taken = [
                self._add_group(step, group, factor)
                for group in self.param_groups
                if factor is not None
            ]
            self._run(step)
        self._last_step = taken
        return loss

    def _gradient_factor(self, loss_scale: Number | None) -> float | None:
        """What unscales and clips the gradients, or None if the step must be skipped."""
        if loss_scale is None and not self._step_supports_amp_scaling:
            self.grad_norm = None
            return 1.0
        if loss_scale is not None and not 0 < loss_scale < math.inf:
            raise ValueError(f"loss_scale must be finite and above 0; got {loss_scale}")
        scales = (loss_scale, getattr(self, "grad_scale", None))
        scale = math.prod(float(scale) for scale in scales if scale is not None)
        params = (param for group in self.param_groups for param in group["params"])
        norm = _global_norm([param.grad for param in params if param.grad is not None])
        self.grad_norm = norm / scale if scale else math.inf  # A GradScaler can back off to 0.
        if not math.isfinite(self.grad_norm) or getattr(self, "found_inf", False):
            return None
        if self.max_grad_norm is None:
            return 1 / scale
        return min(self.max_grad_norm / (self.grad_norm + _CLIP_EPSILON), 1.0) / scale

    def _add_group(
        self, step: Step, group: Group, factor: float
    ) -> tuple[list[Tensor], Scalars, bool]:
        amsgrad = bool(group["amsgrad"])
        params: list[Tensor] = []
        plain: list[Row] = []
        mixed: list[Row] = []
        for param in group["params"]:
            grad = param.grad
            if grad is None:
                continue
            state = step.state(param)
            if "exp_avg" not in state:
                state["exp_avg"], state["exp_avg_sq"] = self._zeros(param), self._zeros(param)
            if "step" not in state:
                state["step"] = counter()
            extras: Row = ()
            if amsgrad:
                if "max_exp_avg_sq" not in state:
                    state["max_exp_avg_sq"] = self._zeros(param)
                extras = (state["max_exp_avg_sq"],)
            rows = plain
            if self._has_master(param):
                rows, extras = mixed, (*extras, _master(param, state))
            row = (param, grad, state["exp_avg"], state["exp_avg_sq"], state["step"])
            rows.append(row[:-1] + extras + row[-1:] if extras else row)
            params.append(param)

        decoupled = bool(group["decoupled_weight_decay"])
        common = _scalars(group, factor)
        scalars = common | {"decoupled": decoupled}
        if amsgrad:
            step.add("amsgrad", plain, scalars, counted=True)
        else:
            step.add("adamw" if decoupled else "adam", plain, common, counted=True)
        step.add("mixed_amsgrad" if amsgrad else "mixed_adam", mixed, scalars, counted=True)
        return params, scalars, amsgrad

    def _has_master(self, param: Tensor) -> bool:
        return self.mixed_precision and param.dtype != torch.float32

    def rollback(self) -> None:
        """Undoes the last step, up to rounding. The gradients must still be those that it used."""
        if self._last_step is None:
            raise RuntimeError("there is no step to roll back")
        calls = Calls()
        steps: dict[Tensor, int] = {}  # A parameter that is listed twice has taken two.
        for params, scalars, amsgrad in self._last_step:
            if amsgrad and params:
                raise RuntimeError("AMSGrad cannot be rolled back: it forgets the earlier maximum")
            plain: list[Row] = []
            mixed: list[Row] = []
            for param in params:
                if param.grad is None:
                    raise RuntimeError("rollback needs the step's gradients, but one was cleared")
                state = self.state[param]
                row = (param, param.grad, state["exp_avg"], state["exp_avg_sq"])
                step = steps.get(param, int(state["step"]))
                steps[param] = step - 1
                if self._has_master(param):
                    mixed.append((*row, state["master"], step))
                else:
                    plain.append((*row, step))
            calls.add("adam_rollback", plain, scalars)
            calls.add("mixed_adam_rollback", mixed, scalars)
        with torch.set_grad_enabled(False):
            calls.run()
        for param, step in steps.items():
            state = self.state[param]
            state["step"].fill_(step)
            if step == 0:  # What rounding leaves would not be small beside eps.
                state["exp_avg"].zero_()
                state["exp_avg_sq"].zero_()
        self._last_step = None

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._last_step = None

    def __getstate__(self) -> dict[str, Any]:
        options = {"mixed_precision": self.mixed_precision, "max_grad_norm": self.max_grad_norm}
        return {**super().__getstate__(), **options}


class AdamW(Adam):
    """`torch.optim.AdamW`. It takes the keywords of `Adam` too."""

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-3,
        betas: tuple[Number, Number] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **options
        )

    def _adopt(self, state_dict: dict[str, Any]) -> None:
        super()._adopt(state_dict)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True  # Even if an Adam saved it, as in PyTorch.


def _master(param: Tensor, state: State) -> Tensor:
    if "master" not in state:
        state["master"] = empty_state(param, torch.float32).copy_(param)
    return state["master"]


def _scalars(group: Group, factor: float) -> Scalars:
    """Plain numbers, since a scheduler changes a tensor in place and a rollback needs the old."""
    beta1, beta2 = group["betas"]
    return {
        "lr": float(group["lr"]),
        "beta1": float(beta1),
        "beta2": float(beta2),
        "eps": float(group["eps"]),
        "weight_decay": float(group["weight_decay"]),
        "bias_correction": bool(group["bias_correction"]),
        "grad_scale": factor * direction(group),
    }


def _global_norm(grads: list[Tensor]) -> float:
    """The 2-norm of all the elements. It is finite if and only if they all are."""
    squares = np.empty(len(grads))
    calls = Calls()
    calls.add("sum_of_squares", [(grad, squares[i, ...]) for i, grad in enumerate(grads)], {})
    calls.run()
    return math.sqrt(math.fsum(squares.tolist()))
