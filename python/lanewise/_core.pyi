"""The extension module, from python/native/."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

MAX_THREADS: int

class Target:
    name: str
    bit: int
    vector_bytes: int  # 0 if this CPU cannot run the target.

class Capabilities:
    fma: bool
    bf16_dot: bool
    int8_dot: bool
    amx: bool
    atomic_64: bool
    l1_bytes: int
    l2_bytes: int
    l3_bytes: int
    cpu: str

class Kernel:
    name: str
    signature: str
    doc: str
    parameters: list[tuple[str, int, str, float | None]]  # Name, role, element type and default.
    variants: list[str]

class Declaration(Kernel):
    def __init__(
        self,
        name: str,
        signature: str,
        parameters: Sequence[tuple[str, int, Sequence[int], float | None]],
        instances: Sequence[Sequence[int]],
        /,
    ) -> None: ...

class OpenMp:
    @staticmethod
    def of(path: bytes, /) -> OpenMp | None:
        """The OpenMP runtime that a loaded shared object uses."""

class Function:
    __name__: str
    __qualname__: str
    __signature__: inspect.Signature
    variants: tuple[str, ...]
    _recipe: object  # What `__reduce__` returns, for a user's kernel.
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

class Packed:
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> tuple[int, int]: ...

class Subject:
    name: str
    def __init__(self, kernel: Kernel, instance: int, references: bytes, /) -> None: ...
    def check(self, target_bits: int, depth: int, seed: int, /) -> int: ...

class Workload:
    description: str
    bytes: int
    def __init__(self, subject: Subject, elements: int, /) -> None: ...
    def time_kernel(self, target: str, variant: str, /) -> float: ...
    def time_scalar_loop(self) -> float: ...

def make_function(
    kernel: Kernel, keywords: list[str], compile: Callable[[int, str], Kernel] | None
) -> Function: ...
def pack(b: object) -> Packed: ...
def library_kernels() -> list[Kernel]: ...
def load_kernel(path: bytes, /) -> Kernel: ...
def ask_for_huge_pages(address: int, size: int, /) -> None: ...
def call_many(
    groups: list[tuple[Kernel, list[tuple[Any, ...]], dict[str, Any], bool]],
    openmp: OpenMp | None,
    team: int,
) -> None:
    """Calls each group's kernel once for each of its rows, as `kernel(*row, **shared)`.

    If the group's flag is set, each row ends with an f32 counter. The kernel gets one more than its
    value, and it advances if all calls succeed.

    All calls are checked before any runs, and no `Out` may be left out. They run on up to `team`
    threads of `openmp`, or else on Lanewise's own.
    """

def like_deepspeed(kernel: Kernel, /) -> Callable[..., int]:
    """A function that calls a kernel that updates its first tensor, and returns 0.

    As in DeepSpeed's ops, any tensor may require grad or differ from the first in shape, a scalar
    may be any kind of number, and there are no more threads than PyTorch has. Versions are sure to
    be bumped only if the first tensor requires grad.
    """

def adam_update_for(kernels: dict[int, Kernel], /) -> Callable[..., int]:
    """The same with the arguments of DeepSpeed's `adam_update`, whose id picks the kernel."""

def compiled_targets() -> list[Target]: ...
def find_target(name: str, /) -> Target: ...
def watch_target(getter: Callable[[], Target | None], /) -> None: ...
def capabilities() -> Capabilities: ...
def threads() -> int: ...
def set_threads(threads: int, /) -> None: ...
