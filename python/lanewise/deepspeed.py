"""Makes DeepSpeed's CPU Adam, Adagrad and Lion run Lanewise's kernels.

import lanewise.deepspeed

lanewise.deepspeed.install()  # In each rank, before its optimizer is made.
"""

from typing import Any, NoReturn

from torch import Tensor

from lanewise._core import Kernel, adam_update_for, like_deepspeed
from lanewise._settings import target
from lanewise.optim._calls import KERNELS

__all__ = ["CpuAdagrad", "CpuAdam", "CpuLion", "install"]

_adam_with_copy = like_deepspeed(KERNELS["adam_with_copy"])
_adam_rollback = like_deepspeed(KERNELS["adam_rollback"])
_adagrad = like_deepspeed(KERNELS["adagrad"])
_lion = like_deepspeed(KERNELS["lion"])


def install() -> None:
    """From now on, DeepSpeed's builders of these ops compile nothing, and return Lanewise's."""
    from deepspeed.ops.op_builder import builder

    # Every accelerator's builder looks here first. Optimizers that exist keep the op they have.
    loaded = getattr(builder.OpBuilder, "_loaded_ops", None)
    if loaded is None:
        raise RuntimeError("this version of DeepSpeed has no OpBuilder._loaded_ops; use 0.20.4")
    loaded.update(_OPS)


class _Op:
    """Stands for one of DeepSpeed's extension modules, whose functions return 0 for success."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _announce(self, optimizer_id: int, should_log: bool) -> int:
        if should_log:
            print(f"{self._name} optimizer #{optimizer_id} runs on Lanewise, with {target()}.")
        return 0


class _Kernels(dict[int, Kernel]):
    def __missing__(self, optimizer_id: int) -> NoReturn:
        raise ValueError(f"there is no Adam optimizer #{optimizer_id}; call create_adam first")


class CpuAdam(_Op):
    """The op `cpu_adam`. Of the arguments of `create_adam`, only the mode is not given again."""

    def __init__(self) -> None:
        super().__init__("Adam")
        self._kernels = _Kernels()
        self.adam_update = self.adam_update_scaled = adam_update_for(self._kernels)

    def create_adam(
        self,
        optimizer_id: int,
        lr: float,
        beta1: float,
        beta2: float,
        eps: float,
        weight_decay: float,
        adamw_mode: bool,
        should_log: bool,
    ) -> int:
        self._kernels[optimizer_id] = KERNELS["adamw" if adamw_mode else "adam"]
        return self._announce(optimizer_id, should_log)

    def destroy_adam(self, optimizer_id: int) -> int:
        self._kernels.pop(optimizer_id, None)
        return 0

    # All updates take DeepSpeed's arguments in order: optimizer_id, step, lr, beta1, beta2, eps,
    # weight_decay, bias_correction, params, grads, exp_avg, exp_avg_sq, and then any of their own.

    def adam_update_scaled_copy(self, optimizer_id: int, *arguments: Any) -> int:
        *tensors, grad_scale, params_copy = arguments[7:]
        scalars = (*arguments[:7], grad_scale, self._is_decoupled(optimizer_id))
        return _adam_with_copy(*tensors, params_copy, *scalars)

    def adam_rollback(self, optimizer_id: int, *arguments: Any) -> int:
        scalars = (*arguments[:7], 1.0, self._is_decoupled(optimizer_id))
        return _adam_rollback(*arguments[7:], *scalars)

    def adam_copy_supported(self) -> bool:
        return True

    def adam_grad_scale_supported(self) -> bool:
        return True

    def adam_block_numel(self) -> int:
        """Pieces of any size give the bits of a single call."""
        return 1

    def _is_decoupled(self, optimizer_id: int) -> bool:
        return self._kernels[optimizer_id].name == "adamw"

    def __getattr__(self, name: str) -> object:
        if name.startswith("zenflow_"):
            return _refuse_zenflow
        raise AttributeError(f"Lanewise's cpu_adam op has no function {name!r}")


class CpuAdagrad(_Op):
    """The op `cpu_adagrad`."""

    def __init__(self) -> None:
        super().__init__("Adagrad")

    def create_adagrad(
        self, optimizer_id: int, lr: float, eps: float, weight_decay: float, should_log: bool
    ) -> int:
        return self._announce(optimizer_id, should_log)

    def destroy_adagrad(self, optimizer_id: int) -> int:
        return 0

    def adagrad_update(
        self,
        optimizer_id: int,
        step: int,
        lr: float,
        eps: float,
        weight_decay: float,
        params: Tensor,
        grads: Tensor,
        exp_avg_sq: Tensor,
    ) -> int:
        return _adagrad(params, grads, exp_avg_sq, step, lr, 0.0, eps, weight_decay)


class CpuLion(_Op):
    """The op `cpu_lion`."""

    def __init__(self) -> None:
        super().__init__("Lion")

    def create_lion(
        self,
        optimizer_id: int,
        lr: float,
        beta1: float,
        beta2: float,
        weight_decay: float,
        should_log: bool,
    ) -> int:
        return self._announce(optimizer_id, should_log)

    def destroy_lion(self, optimizer_id: int) -> int:
        return 0

    def lion_update(
        self,
        optimizer_id: int,
        step: int,
        lr: float,
        beta1: float,
        beta2: float,
        weight_decay: float,
        params: Tensor,
        grads: Tensor,
        exp_avg: Tensor,
    ) -> int:
        return _lion(params, grads, exp_avg, lr, beta1, beta2, weight_decay)


def _refuse_zenflow(*arguments: object) -> NoReturn:
    raise NotImplementedError(
        "Lanewise does not implement ZenFlow's functions; "
        "to use ZenFlow, do not call lanewise.deepspeed.install()"
    )


_OPS = {"cpu_adam": CpuAdam(), "cpu_adagrad": CpuAdagrad(), "cpu_lion": CpuLion()}
