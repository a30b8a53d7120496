"""Adagrad."""

import torch

from lanewise.optim._base import Group, Number, Optimizer, Params, counter, direction
from lanewise.optim._step import Step


class Adagrad(Optimizer):
    """`torch.optim.Adagrad`. `state_dtype` is as in `Adam`."""

    _SAVED_OPTIONS = ("lr", "lr_decay", "eps", "weight_decay")

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        state_dtype: torch.dtype = torch.float32,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults, state_dtype)

    def _add_calls(self, step: Step, group: Group) -> None:
        scalars = {name: float(group[name]) for name in ("lr", "lr_decay", "eps", "weight_decay")}
        scalars["grad_scale"] = direction(group)
        rows = []
        for param in group["params"]:
            grad = param.grad
            if grad is None:
                continue
            state = step.state(param)
            if "sum" not in state:
                state["sum"] = self._zeros(param).fill_(group["initial_accumulator_value"])
            if "step" not in state:
                state["step"] = counter()
            if grad.is_sparse:
                if scalars["weight_decay"] == 0:
                    self._check_shapes(param, state)
                    step.add_sparse("adagrad", grad, [param, state["sum"]], scalars, state["step"])
                    continue
                if scalars["eps"] == 0:  # The absent elements could become 0 / 0.
                    raise ValueError("a sparse gradient with weight decay needs eps above 0")
                grad = grad.to_dense()
            rows.append((param, grad, state["sum"], state["step"]))
        step.add("adagrad", rows, scalars, counted=True)
