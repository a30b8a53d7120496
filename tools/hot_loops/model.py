"""Runs a probe on an emulated CPU, and has llvm-mca time the loops that ran."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools.hot_loops.machines import Architecture, Cpu
from tools.hot_loops.programs import run
from tools.hot_loops.trace import Disassembly, HotLoop, marked_calls

_WARM_UP = 4
_REPEATS = 12
_VECTOR_TYPE = re.compile(r"vseti?vli\s.*\b(e\d+), (mf?\d)")
_DESTINATION = re.compile(r"0x[0-9a-f]+ <.*")
# llvm-mca charges a call a made-up latency, but here the callee's instructions follow.
_CALL = re.compile(r"(bl|blr|br|ret|jal|jalr|jr)\b")
_JUMPS = {"aarch64": "b there", "riscv64": "j there"}


@dataclass
class Cost:
    """For each element, over all of a kernel's loops."""

    instructions: float = 0
    cycles: float = 0
    loops: list[str] = field(default_factory=list)  # One trip of each.


Key = tuple[str, str, str]  # The kernel, the instance, and "lanewise", "auto" or "scalar".


def disassemble(architecture: Architecture, probe: Path) -> Disassembly:
    options = ("-d", "--no-show-raw-insn", f"--mattr={architecture.feature}")
    return Disassembly(run("llvm-objdump", *options, probe))


def costs(architecture: Architecture, cpu: Cpu, probe: Path, code: Disassembly) -> dict[Key, Cost]:
    log = probe.with_suffix(".log")
    options = ("-cpu", cpu.qemu_cpu, "-d", "in_asm,exec,nochain", "-D", log)
    labels = run(f"qemu-{architecture.name}", *options, probe).splitlines()
    found: dict[Key, Cost] = defaultdict(Cost)
    uses: dict[str, list[tuple[Cost, float]]] = defaultdict(list)
    with log.open(encoding="utf-8") as lines:
        for label, trace in zip(labels, marked_calls(lines), strict=True):
            kernel, instance, author, elements = label.split("\t")
            cost = found[kernel, instance, author]
            for loop in code.loops(trace):
                cost.instructions += loop.instructions / int(elements)
                trip = loop.sample[: len(loop.sample) // loop.sampled_trips]
                cost.loops.append("\n".join(code.text[address] for address in trip))
                share = loop.trips / loop.sampled_trips / int(elements)
                uses[region(architecture, code, trace, loop)].append((cost, share))
    log.unlink()
    for users, cycles in zip(uses.values(), _cycles(architecture, cpu, uses), strict=True):
        for cost, share in users:
            cost.cycles += cycles * share
    return dict(found)


def region(
    architecture: Architecture, code: Disassembly, trace: Sequence[int], loop: HotLoop
) -> str:
    """The loop's sample as llvm-mca's input, with the RVV vector type that it starts under."""
    lines = []
    sets_type = any(_VECTOR_TYPE.match(code.text[address]) for address in loop.sample)
    for address in reversed(loop.sample if sets_type else trace[: loop.start]):
        if match := _VECTOR_TYPE.match(code.text[address]):
            lines += [f"# LLVM-MCA-RISCV-SEW {match[1].upper()}"]
            lines += [f"# LLVM-MCA-RISCV-LMUL {match[2].upper()}"]
            break
    for text in (code.text[address] for address in loop.sample):
        is_call = _CALL.match(text)
        lines.append(_JUMPS[architecture.name] if is_call else _DESTINATION.sub("there", text))
    return "\n".join(lines)


def _cycles(architecture: Architecture, cpu: Cpu, regions: Iterable[str]) -> list[float]:
    """For one run through each region, in the steady state."""
    mark = "#" if architecture.name == "riscv64" else "//"
    text = "".join(f"{mark} LLVM-MCA-BEGIN\n{r}\n{mark} LLVM-MCA-END\n" for r in regions)

    def totals(iterations: int) -> list[int]:
        report = run(
            *("llvm-mca", f"-mtriple={architecture.triple}", f"-mcpu={cpu.name}"),
            *(f"-iterations={iterations}", "-all-views=false", "-summary-view"),
            text=text,
        )
        return [int(total) for total in re.findall(r"Total Cycles: +(\d+)", report)]

    pairs = zip(totals(_WARM_UP), totals(_WARM_UP + _REPEATS), strict=True)
    return [(long - short) / _REPEATS for short, long in pairs]
