"""Makes DeepSpeed's CPU Adam, Adagrad and Lion run Lanewise's kernels.

import lanewise.deepspeed

lanewise.deepspeed.install()  # In each rank, before its optimizer is made.
"""

from typing import Any, NoReturn

from torch import Tensor

from lanewise._settings import target
from lanewise.optim._calls import Row, call

__all__ = ["CpuAdagrad", "CpuAdam", "CpuLion", "install"]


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


class CpuAdam(_Op):
    """The op `cpu_adam`. Of the arguments of `create_adam`, only the mode is not given again."""

    def __init__(self) -> None:
        super().__init__("Adam")
        self._decoupled: dict[int, bool] = {}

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
        self._decoupled[optimizer_id] = bool(adamw_mode)
        return self._announce(optimizer_id, should_log)

    def destroy_adam(self, optimizer_id: int) -> int:
        self._decoupled.pop(optimizer_id, None)
        return 0

    # These take DeepSpeed's arguments in order: optimizer_id, step, lr, beta1, beta2, eps,
    # weight_decay, bias_correction, params, grads, exp_avg, exp_avg_sq, and then any of their own.

    def adam_update(self, optimizer_id: int, *arguments: Any) -> int:
        kernel = "adamw" if self._is_decoupled(optimizer_id) else "adam"
        return _run(kernel, arguments[7:11], _adam_scalars(*arguments[:7]) + arguments[11:])

    adam_update_scaled = adam_update  # With a grad_scale.

    def adam_update_scaled_copy(self, optimizer_id: int, *arguments: Any) -> int:
        grad_scale, params_copy = arguments[11:]
        scalars = (*_adam_scalars(*arguments[:7]), grad_scale, self._is_decoupled(optimizer_id))
        return _run("adam_with_copy", (*arguments[7:11], params_copy), scalars)

    def adam_rollback(self, optimizer_id: int, *arguments: Any) -> int:
        scalars = (*_adam_scalars(*arguments[:7]), 1.0, self._is_decoupled(optimizer_id))
        return _run("adam_rollback", arguments[7:], scalars)

    def adam_copy_supported(self) -> bool:
        return True

    def adam_grad_scale_supported(self) -> bool:
        return True

    def adam_block_numel(self) -> int:
        """Pieces of any size give the bits of a single call."""
        return 1

    def _is_decoupled(self, optimizer_id: int) -> bool:
        if optimizer_id not in self._decoupled:
            raise ValueError(f"there is no Adam optimizer #{optimizer_id}; call create_adam first")
        return self._decoupled[optimizer_id]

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
        scalars = (int(step), float(lr), 0.0, eps, weight_decay)
        return _run("adagrad", (params, grads, exp_avg_sq), scalars)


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
        return _run("lion", (params, grads, exp_avg), (float(lr), beta1, beta2, weight_decay))


def _adam_scalars(
    step: int,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    bias_correction: bool,
) -> Row:
    """A checkpoint or a configuration may hold these as tensors or other numbers."""
    return int(step), float(lr), beta1, beta2, eps, weight_decay, bool(bias_correction)


def _run(kernel: str, tensors: tuple[Tensor, ...], scalars: Row) -> int:
    try:
        call(kernel, tensors + scalars)
        return 0
    except ValueError:  # Nothing was written.
        # DeepSpeed's ops see only runs of elements, and take no notice of autograd.
        shape = tensors[0].shape
        alike = [t.detach().view(shape) if t.numel() == shape.numel() else t for t in tensors]
    call(kernel, (*alike, *scalars))
    return 0


def _refuse_zenflow(*arguments: object) -> NoReturn:
    raise NotImplementedError(
        "Lanewise does not implement ZenFlow's functions; "
        "to use ZenFlow, do not call lanewise.deepspeed.install()"
    )


_OPS = {"cpu_adam": CpuAdam(), "cpu_adagrad": CpuAdagrad(), "cpu_lion": CpuLion()}
