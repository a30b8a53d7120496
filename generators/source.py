"""Emits a spec's C++: its steps for each Highway target, and the tables that describe them."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from dsl.ir import Instance, Kernel, Spec
from dsl.plan import Plan, plan_kernel
from generators import cpp
from generators.functions import StepFunction, StepPrinter, prepare_statements
from generators.interface import function_name, namespace_name, signature
from generators.render import render
from generators.tables import Tables, dtype_name
from generators.variants import variants, walks_across


@dataclass(frozen=True)
class Function:
    name: str
    number: int
    across: bool
    step: StepFunction


@dataclass(frozen=True)
class StageTables:
    slots: list[str]
    steps: list[str]
    product: str | None
    row: str


@dataclass(frozen=True)
class Program:
    namespace: str
    name: str
    dtypes: list[str]
    prepare: list[str]
    temporaries: list[str]
    stages: list[StageTables]
    narrow: "Program | None"


def instance_name(instance: Instance) -> str:
    return ",".join(f"{variable}={dtype}" for variable, dtype in instance.variables.items())


class KernelSource:
    """Everything that the template says of one kernel."""

    def __init__(self, spec: Spec, kernel: Kernel) -> None:
        plans = plan_kernel(kernel)
        self._spec = spec
        self.kernel = kernel
        self.symbol = function_name(kernel)
        self.namespace = cpp.identifier(f"{self.symbol}_kernel")
        self.signature = signature(kernel)
        self.plan = plans[0].kind
        self.variants = variants(plans)
        self.tables = Tables(kernel, plans)
        self.functions: dict[tuple[StepFunction, bool], Function] = {}
        self.programs = [self._program(plan) for plan in plans]

    def _program(self, plan: Plan, *tags: str) -> Program:
        dtypes = [*(dtype.value for dtype in plan.instance.variables.values()), *tags]
        names = cpp.Scope(function.name for function in self.functions.values())
        stages = []
        for number, stage in enumerate(plan.stages):
            steps = []
            passes = 0
            across = walks_across(stage)
            for step in stage.steps:
                passes += step.is_pass
                role = f"Pass{passes}" if step.is_pass else f"RowStep{passes}"
                key = (
                    StepPrinter(self._spec, plan, stage, step).function(),
                    step.is_pass and across,
                )
                if key not in self.functions:
                    name = names.claim("_".join([role, *dtypes]))
                    self.functions[key] = Function(name, len(self.functions), key[1], key[0])
                steps.append(self.tables.step(stage, step, self.functions[key].number))
            row = self.tables.stage(stage, f"kSlots{number}", f"kSteps{number}")
            stages.append(
                StageTables(self.tables.slots(plan, stage), steps, self.tables.product(stage), row)
            )
        return Program(
            namespace="_".join(["instance", *dtypes]),
            name=instance_name(plan.instance),
            dtypes=[dtype_name(plan.instance.dtypes[p.name]) for p in self.kernel.parameters],
            prepare=prepare_statements(self._spec, self.kernel, plan),
            temporaries=self.tables.temporaries(plan),
            stages=stages,
            narrow=self._program(plan.narrow, "narrow") if plan.narrow else None,
        )


def _own_name(path: str) -> str:
    """An #include has no escapes, so it cannot spell every path."""
    return f'"{path}"' if path.isprintable() and not {*path} & {*'"\\'} else "__BASE_FILE__"


def emit_source(spec: Spec, library: str, *, loadable: bool = False, include_path: str = "") -> str:
    """One translation unit, which registers the spec's kernels as part of `library`.

    A `loadable` one links to nothing: the C symbol `lanewise_kernel` points to its first kernel.
    `include_path` is how an #include will find the file, if that is known.
    """
    path = PurePath(spec.path)
    return render(
        "kernels.cc.j2",
        source=path.name,
        library=library,
        loadable=loadable,
        include_path=include_path,
        own_name=_own_name(include_path or f"{path.name}.cc"),
        guard=re.sub(r"[^A-Za-z0-9]+", "_", f"LANEWISE_IN_{library}_{path.stem}"),
        namespace=namespace_name(library),
        kernels=[KernelSource(spec, kernel) for kernel in spec.kernels],
    )
