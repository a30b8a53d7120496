"""Lion."""

import torch

from lanewise.optim._base import Group, Number, Optimizer, Params, direction
from lanewise.optim._step import Step


class Lion(Optimizer):
    """The optimizer of "Symbolic Discovery of Optimization Algorithms" (Chen et al., 2023).

    `help(lanewise.kernels.lion)` has the formula. `state_dtype` is as in `Adam`.
    """

    _SAVED_OPTIONS = ("lr", "betas", "weight_decay")

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-4,
        betas: tuple[Number, Number] = (0.9, 0.99),
        weight_decay: float = 0,
        *,
        maximize: bool = False,
        state_dtype: torch.dtype = torch.float32,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "weight_decay": weight_decay, "maximize": maximize}
        super().__init__(params, defaults, state_dtype)

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if len(group["betas"]) != 2 or not all(0 <= beta <= 1 for beta in group["betas"]):
            raise ValueError(f"betas must be two numbers in [0, 1]; got {group['betas']}")

    def _add_calls(self, step: Step, group: Group) -> None:
        rows = []
        for param in group["params"]:
            grad = param.grad
            if grad is None:
                continue
            state = step.state(param)
            if "exp_avg" not in state:
                state["exp_avg"] = self._zeros(param)
            rows.append((param, grad, state["exp_avg"]))
        beta1, beta2 = group["betas"]
        scalars = {
            "lr": float(group["lr"]),
            "beta1": float(beta1),
            "beta2": float(beta2),
            "weight_decay": float(group["weight_decay"]),
            "grad_scale": direction(group),
        }
        step.add("lion", rows, scalars)
