"""Stochastic gradient descent."""

import torch
from torch import Tensor

from lanewise.optim._base import Group, Number, Optimizer, Params, direction
from lanewise.optim._calls import Row
from lanewise.optim._step import Step


class SGD(Optimizer):
    """`torch.optim.SGD`. `state_dtype` is as in `Adam`."""

    _SAVED_OPTIONS = ("lr", "momentum", "dampening", "weight_decay")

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
        scalars = {
            "lr": float(group["lr"]),
            "weight_decay": float(group["weight_decay"]),
            "grad_scale": direction(group),
        }
        rows: list[Row] = []
        first_buffers: dict[Tensor, Tensor] = {}
        for param in group["params"]:
            grad = param.grad
            if grad is None:
                continue
            if grad.is_sparse:
                if momentum == scalars["weight_decay"] == 0:
                    step.add_sparse("sgd", grad, [param], scalars)
                    continue
                grad = grad.to_dense()
            if momentum == 0:
                rows.append((param, grad))
                continue
            buffer, dampening = step.state(param).get("momentum_buffer"), group["dampening"]
            if buffer is None:  # The first step sets it to the gradient.
                buffer, dampening = self._zeros(param), 0.0
                first_buffers[param] = buffer
            rows.append((param, grad, buffer, dampening))
        for param, buffer in first_buffers.items():  # Only now, as a parameter may be listed twice.
            step.state(param)["momentum_buffer"] = buffer
        if momentum == 0:
            step.add("sgd", rows, scalars)
        else:
            scalars |= {"momentum": momentum, "nesterov": bool(group["nesterov"])}
            step.add("sgd_momentum", rows, scalars)
