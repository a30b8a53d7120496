"""Adagrad."""

import torch

from lanewise.optim._base import Group, Number, Optimizer, Params, Step, counter, direction


class Adagrad(Optimizer):
    """`torch.optim.Adagrad`. `state_dtype` is as in `Adam`. Sparse gradients are made dense."""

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
        rows = []
        for param in group["params"]:
            grad = param.grad
            if grad is None:
                continue
            if grad.is_sparse:
                if group["eps"] == 0:  # The absent elements would become 0 / 0.
                    raise ValueError("a sparse gradient needs eps above 0")
                grad = grad.to_dense()
            state = step.state(param)
            if "sum" not in state:
                state["sum"] = self._zeros(param).fill_(group["initial_accumulator_value"])
            if "step" not in state:
                state["step"] = counter()
            rows.append((param, grad, state["sum"], state["step"]))
        scalars = {name: float(group[name]) for name in ("lr", "lr_decay", "eps", "weight_decay")}
        step.add("adagrad", rows, scalars | {"grad_scale": direction(group)}, counted=True)
