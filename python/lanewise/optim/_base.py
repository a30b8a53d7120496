"""What the optimizers share: checks, state in a type of its own, and steps that are all or none."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import profiler
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

from lanewise import _core
from lanewise.optim._step import State, Step

Group = dict[str, Any]
Params = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]
Number = float | Tensor
_Method = TypeVar("_Method", bound=Callable[..., Any])

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_OF_THE_OPTIMIZER = ("state_dtype", "mixed_precision", "max_grad_norm")
_LIKE_THE_PARAMETER = (
    "exp_avg",
    "exp_avg_sq",
    "max_exp_avg_sq",
    "master",
    "momentum_buffer",
    "sum",
)
_LARGE_BYTES = 1 << 20
# Large arrays all start at one place in a page, so a step's would fight over one set of L1.
_OFFSETS = itertools.cycle(range(576, 4096 - 576, 576))
_NOT_NEGATIVE = ("lr", "eps", "weight_decay", "momentum", "lr_decay", "initial_accumulator_value")


def direction(group: Group) -> float:
    """What to multiply the group's gradients by."""
    return -1.0 if group["maximize"] else 1.0


def empty_state(param: Tensor, dtype: torch.dtype) -> Tensor:
    """Laid out as the parameter is, and if it is large, placed so that it streams fast."""
    state = torch.empty_like(param, dtype=dtype)
    if type(state) is Tensor and state.nbytes >= _LARGE_BYTES:
        offset = next(_OFFSETS) // state.element_size()
        storage = state.new_empty(offset + state.numel()).untyped_storage()
        state.set_(storage, offset, state.shape, state.stride())
        _core.ask_for_huge_pages(state.data_ptr(), state.nbytes)
    return state


def counter(steps: float = 0) -> Tensor:
    """A count of steps, as PyTorch's optimizers keep it."""
    return torch.full((), steps, dtype=torch.float32, device="cpu")


def hooked(step: _Method) -> _Method:
    """Runs `step` in PyTorch's wrapper only if a hook or a profiler is there to notice.

    The wrapper takes longer than a small step does.
    """
    wrapped = torch.optim.Optimizer.profile_hook_step(step)

    @functools.wraps(step)
    def choose(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_watched = (
            profiler._is_profiler_enabled
            or self._optimizer_step_pre_hooks
            or self._optimizer_step_post_hooks
            or _global_optimizer_pre_hooks
            or _global_optimizer_post_hooks
        )
        # If a subclass has a step of its own, PyTorch has wrapped that one.
        if is_watched and inspect.unwrap(type(self).step) is step:
            return wrapped(self, *args, **kwargs)
        return step(self, *args, **kwargs)

    vars(choose)["hooked"] = True  # Tells PyTorch not to wrap it.
    return cast(_Method, choose)


class Optimizer(torch.optim.Optimizer):  # type: ignore[misc]
    """Subclasses say which calls update a group."""

    _SAVED_OPTIONS: ClassVar[tuple[str, ...]]  # What each group of this kind's state dicts has.

    def __init__(self, params: Params, defaults: Group, state_dtype: torch.dtype) -> None:
        if state_dtype not in _DTYPES:
            raise TypeError(f"state_dtype must be one of {_DTYPES}; got {state_dtype!r}")
        self.state_dtype = state_dtype
        self._check_options(defaults)
        super().__init__(params, defaults)

    def _add_calls(self, step: Step, group: Group) -> None:
        raise NotImplementedError

    @hooked
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient, or else raises and changes nothing."""
        loss = evaluate(closure)
        with torch.set_grad_enabled(False):
            step = Step(self.state)
            for group in self.param_groups:
                self._add_calls(step, group)
            self._run(step)
        return loss

    def _run(self, step: Step) -> None:
        try:
            step.run()
        except ValueError:
            for param, state in self.state.items():
                self._check_shapes(param, state)
            raise

    def _check_shapes(self, param: Tensor, state: State) -> None:
        for name in _LIKE_THE_PARAMETER:
            if isinstance(value := state.get(name), Tensor) and value.shape != param.shape:
                raise ValueError(
                    f"{self._describe(param)} has shape {list(param.shape)}, but its {name!r} has "
                    f"{list(value.shape)}; was the state saved from another model?"
                ) from None

    def _describe(self, param: Tensor) -> str:
        for number, group in enumerate(self.param_groups):
            for i in (i for i, other in enumerate(group["params"]) if other is param):
                names = group.get("param_names")
                return f"parameter {names[i]!r}" if names else f"parameter {i} of group {number}"
        return "a parameter"

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        group = self.param_groups[-1]
        try:
            self._check_options(group)
            for param in group["params"]:
                if param.requires_grad:
                    self._check_parameter(param)
        except (TypeError, ValueError):
            self.param_groups.pop()
            raise

    def _check_options(self, group: Group) -> None:
        for name in _NOT_NEGATIVE:
            if name in group and not float(group[name]) >= 0:
                raise ValueError(f"{name} must be 0 or more; got {group[name]}")
        for name in ("capturable", "differentiable"):
            if group.get(name):
                raise ValueError(f"{name}=True is not supported; use torch.optim for that")
        for name in _OF_THE_OPTIMIZER:
            if name in group and hasattr(self, name) and group[name] != getattr(self, name):
                raise ValueError(f"{name} cannot differ between groups; pass it to the optimizer")

    def _check_parameter(self, param: Tensor) -> None:
        if not param.is_cpu:
            raise ValueError(
                f"{self._describe(param)} is on device '{param.device}'; expected the CPU"
            )
        if param.dtype not in _DTYPES:
            raise TypeError(
                f"{self._describe(param)} has type {param.dtype}; expected one of {_DTYPES}"
            )
        if self._state_dtype(param) not in (torch.float32, param.dtype):
            raise TypeError(
                f"the state of a {param.dtype} parameter must have that type or torch.float32; "
                f"got state_dtype={self.state_dtype}"
            )

    def _state_dtype(self, param: Tensor) -> torch.dtype:
        return torch.float32 if param.dtype == torch.float32 else self.state_dtype

    def _zeros(self, param: Tensor) -> Tensor:
        self._check_parameter(param)
        return empty_state(param, self._state_dtype(param)).zero_()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Loads a copy of the state, which PyTorch would round to each parameter's type."""
        loaded: dict[str, Any] = {}

        def receive(_: object, final: dict[str, Any]) -> None:
            self._check_kind(final)
            loaded.update(final)

        # Between these two, the dict has been through the user's hooks and the state has not.
        with (
            self.register_load_state_dict_pre_hook(receive),
            self.register_load_state_dict_post_hook(lambda _: self._adopt(loaded), prepend=True),
        ):
            super().load_state_dict(state_dict)

    def _check_kind(self, state_dict: dict[str, Any]) -> None:
        for group in state_dict["param_groups"]:
            if missing := [name for name in self._SAVED_OPTIONS if name not in group]:
                raise ValueError(
                    f"this is not a state dict of {type(self).__name__}: its groups lack {missing}"
                )

    def _adopt(self, state_dict: dict[str, Any]) -> None:
        for group, saved in zip(self.param_groups, state_dict["param_groups"], strict=True):
            for name, default in self.defaults.items():
                group.setdefault(name, default)
            for param, key in zip(group["params"], saved["params"], strict=True):
                for name, value in state_dict["state"].get(key, {}).items():
                    self.state[param][name] = self._copy_of(param, name, value)

    def _copy_of(self, param: Tensor, name: str, value: Any) -> Any:
        if name == "step":
            return counter(float(value))
        if not isinstance(value, Tensor) or value.shape != param.shape:
            return value  # Not ours, or else the next step refuses it.
        dtype = torch.float32 if name == "master" else self._state_dtype(param)
        return empty_state(param, dtype).copy_(value.detach().to_dense())

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "state_dtype": self.state_dtype}


def evaluate(closure: Callable[[], Any] | None) -> Any:
    if closure is None:
        return None
    with torch.enable_grad():
        return closure()
