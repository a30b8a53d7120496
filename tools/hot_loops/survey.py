"""Examines one spec, or the matrix product's microkernels, on one architecture."""

import re
from pathlib import Path

from dsl.ir import Kernel, Spec
from dsl.plan import Plan, plan_kernel
from dsl.steps import Home
from generators.functions import StepPrinter
from generators.source import KernelSource
from tools.hot_loops import model
from tools.hot_loops.programs import ROOT, Compiler, run
from tools.hot_loops.report import Comparison, Findings
from tools.hot_loops.spills import innermost_loops


def is_modelled(kernel: Kernel) -> bool:
    """Whether passes do its work, and not the matrix engine or the driver's scans and lookups."""
    stages = [stage for plan in plan_kernel(kernel) for stage in plan.stages]
    folds = [fold for stage in stages for step in stage.steps for fold in step.folds]
    gathers = any(slot.home is Home.LOOKUP for stage in stages for slot in stage.slots)
    return not (gathers or any(s.factors for s in stages) or any(fold.source for fold in folds))


def survey_spec(compiler: Compiler, probe: Path | None, spec: Spec) -> Findings:
    """Without a probe, it only counts spills."""
    architecture = compiler.architecture
    assembly = compiler.kernels(spec)
    findings = Findings(architecture.target)
    spills = _spills_by_function(assembly)
    for kernel in spec.kernels:
        source = KernelSource(spec, kernel)
        for plan, program in zip(plan_kernel(kernel), source.programs, strict=True):
            passes = [f"::{source.namespace}::{name}<" for name in _passes(spec, source, plan)]
            counts = [count for name, count in spills.items() if any(p in name for p in passes)]
            findings.spills[_name(kernel.name, program.name)] = max(counts, default=0)

    if probe and (kernels := list(filter(is_modelled, spec.kernels))):
        binary = compiler.link(assembly, [probe, *compiler.peers(spec, kernels)])
        code = model.disassemble(architecture, binary)
        for cpu in architecture.cpus:
            costs = model.costs(architecture, cpu, binary, code)
            findings.comparisons[cpu] = [
                Comparison(_name(k, i), cost, costs[k, i, "auto"], costs[k, i, "scalar"])
                for (k, i, author), cost in costs.items()
                if author == "lanewise" and cost.loops
            ]
    return findings


def survey_gemm(compiler: Compiler) -> Findings:
    findings = Findings(compiler.architecture.target)
    assembly = compiler.assembly(ROOT / "runtime/gemm/kernels.cc")
    for function, count in _spills_by_function(assembly).items():
        if match := re.search(r"::(Tile)<[\w:]+::(\w+(?:<[\w ,]+>)?)", function):
            name = f"GEMM {match[1]} {match[2]}"
            findings.spills[name] = max(findings.spills.get(name, 0), count)
    return findings


def _passes(spec: Spec, source: KernelSource, plan: Plan) -> list[str]:
    """The names of a plan's pass functions, which instances may share."""
    steps = [
        StepPrinter(spec, each, stage, step).function()
        for each in filter(None, (plan, plan.narrow))
        for stage in each.stages
        for step in stage.passes
    ]
    return [function.name for function in source.functions.values() if function.step in steps]


def _name(kernel: str, instance: str) -> str:
    return f"{kernel} {instance}".strip()


def _spills_by_function(assembly: Path) -> dict[str, int]:
    """The most in any one innermost loop, by demangled name."""
    most: dict[str, int] = {}
    for loop in innermost_loops(assembly.read_text(encoding="utf-8")):
        most[loop.function] = max(most.get(loop.function, 0), loop.spills)
    names = run("llvm-cxxfilt", text="\n".join(most)).splitlines()
    return dict(zip(names, most.values(), strict=True))
