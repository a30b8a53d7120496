"""What the optimizers share: checks, state in a type of its own, and steps that are all or none."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import profiler
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

from lanewise import _core
from lanewise.optim._calls import Calls

Group = dict[str, Any]
State = dict[str, Any]
Params = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]
Number = float | Tensor
_Method = TypeVar("_Method", bound=Callable[..., Any])

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_NOT_NEGATIVE = ("lr", "eps", "weight_decay", "momentum", "lr_decay", "initial_accumulator_value")


def direction(group: Group) -> float:
    """What to multiply the group's gradients by."""
    return -1.0 if group["maximize"] else 1.0


class Step(Calls):
    """The calls of one step. The optimizer gains the state that it creates only if they succeed."""

    def __init__(self, states: dict[Tensor, State]) -> None:
        super().__init__()
        self._states = states
        self._created: dict[Tensor, State] = {}

    def state(self, param: Tensor) -> State:
        """The parameter's state, which is empty before its first step."""
        return self._states.get(param) or self._created.setdefault(param, {})

    def run(self) -> None:
        super().run()
        self._states.update(self._created)


def empty_state(param: Tensor, dtype: torch.dtype) -> Tensor:
    """Laid out as the parameter is, and on huge pages, which stream faster."""
    state = torch.empty_like(param, dtype=dtype)
    if type(state) is Tensor:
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
        return (wrapped if is_watched else step)(self, *args, **kwargs)

    vars(choose)["hooked"] = True  # Tells PyTorch not to wrap it.
    return cast(_Method, choose)


class Optimizer(torch.optim.Optimizer):  # type: ignore[misc]
    """Subclasses say which calls update a group."""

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
            step.run()
        return loss

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        group = self.param_groups.pop()
        self._check_options(group)
        for param in group["params"]:
            if param.requires_grad:
                self._check_parameter(param)
        self.param_groups.append(group)

    def _check_options(self, group: Group) -> None:
        for name in _NOT_NEGATIVE:
            if name in group and not float(group[name]) >= 0:
                raise ValueError(f"{name} must be 0 or more; got {group[name]}")
        for name in ("capturable", "differentiable"):
            if group.get(name):
                raise ValueError(f"{name}=True is not supported; use torch.optim for that")

    def _check_parameter(self, param: Tensor) -> None:
        if not param.is_cpu:
            raise ValueError(f"a parameter is on device '{param.device}'; expected the CPU")
        if param.dtype not in _DTYPES:
            raise TypeError(f"a parameter has type {param.dtype}; expected one of {_DTYPES}")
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
        # Between these two, the dict has been through the user's hooks and the state has not.
        with (
            self.register_load_state_dict_pre_hook(lambda _, final: loaded.update(final)),
            self.register_load_state_dict_post_hook(lambda _: self._adopt(loaded), prepend=True),
        ):
            super().load_state_dict(state_dict)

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
