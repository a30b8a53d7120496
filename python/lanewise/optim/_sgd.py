"""Stochastic gradient descent."""

import torch

from lanewise.optim._base import Group, Number, Optimizer, Params, Step, direction
from lanewise.optim._calls import Row


class SGD(Optimizer):
    """`torch.optim.SGD`. `state_dtype` is as in `Adam`. Sparse gradients are made dense."""

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: Number = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
        state_dtype: torch.dtype = torch.float32,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults, state_dtype)

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if group["nesterov"] and (group["momentum"] <= 0 or group["dampening"] != 0):
            raise ValueError("nesterov needs a momentum above 0 and no dampening")

    def _add_calls(self, step: Step, group: Group) -> None:
        momentum = float(group["momentum"])
        rows: list[Row] = []
        for param in group["params"]:
            grad = param.grad
            if grad is None:
                continue
            if grad.is_sparse:
                grad = grad.to_dense()
            if momentum == 0:
                rows.append((param, grad))
                continue
            state = step.state(param)
            buffer, dampening = state.get("momentum_buffer"), group["dampening"]
            if buffer is None:  # The first step sets it to the gradient.
                buffer, dampening = self._zeros(param), 0.0
                state["momentum_buffer"] = buffer
            rows.append((param, grad, buffer, dampening))
        scalars = {
            "lr": float(group["lr"]),
            "weight_decay": float(group["weight_decay"]),
            "grad_scale": direction(group),
        }
        if momentum == 0:
            step.add("sgd", rows, scalars)
        else:
            scalars |= {"momentum": momentum, "nesterov": bool(group["nesterov"])}
            step.add("sgd_momentum", rows, scalars)
