"""The findings, as tables and as a list of faults."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from tools.hot_loops import known
from tools.hot_loops.machines import Cpu
from tools.hot_loops.model import Cost

# The same instructions in another order are modelled about this far apart.
_TIE = 1.03


@dataclass(frozen=True)
class Comparison:
    name: str
    ours: Cost
    auto: Cost
    scalar: Cost

    @property
    def slowdown(self) -> float:
        return self.ours.cycles / self.auto.cycles


@dataclass
class Findings:
    """Those for one architecture."""

    target: str
    spills: dict[str, int] = field(default_factory=dict)  # The most in any one loop, by name.
    comparisons: dict[Cpu, list[Comparison]] = field(default_factory=dict)

    def extend(self, other: "Findings") -> None:
        self.spills |= other.spills
        for cpu, rows in other.comparisons.items():
            self.comparisons.setdefault(cpu, []).extend(rows)

    def listings(self) -> Iterator[str]:
        for cpu, rows in self.comparisons.items():
            for row in rows:
                for author, cost in (("ours", row.ours), ("auto", row.auto)):
                    yield from (f"\n{row.name}, {author}, {cpu.name}:\n{x}" for x in cost.loops)

    def faults(self) -> Iterator[str]:
        for name, spills in self.spills.items():
            if spills:
                yield f"{self.target}: {name} has a loop with {spills} spills and reloads"
        for cpu, rows in self.comparisons.items():
            for row in rows:
                loss = known.loss(cpu.name, row.name)
                if row.slowdown > (loss.most if loss else _TIE):
                    yield (
                        f"{cpu.name}: {row.name} is modelled at {row.ours.cycles:.3f} cycles for "
                        f"each element, and the auto-vectorised loop at {row.auto.cycles:.3f}"
                    )

    def tables(self) -> Iterator[str]:
        compared = {row.name for rows in self.comparisons.values() for row in rows}
        for cpu, rows in filter(lambda item: item[1], self.comparisons.items()):
            yield f"\n{cpu.name}, {self.target} at {cpu.vector_bits} bits: modelled, not measured"
            yield from self._table(rows)
            for row in rows:
                if row.slowdown > _TIE and (loss := known.loss(cpu.name, row.name)):
                    yield f"known loss: {row.name}, {1 / row.slowdown:.2f}: {loss.cause}"
        if others := [name for name in self.spills if name not in compared]:
            yield f"\n{self.target}: spills in code whose cycles are not modelled"
            yield from (f"{name:52}{self.spills[name]:3}" for name in others)

    def _table(self, rows: Sequence[Comparison]) -> Iterator[str]:
        yield f"{'':45}{'instructions/element':>24}{'cycles/element':>24}{'speed over':>16}"
        heads = ["ours", "auto", "scalar"] * 2 + ["auto", "scalar"]
        yield f"{'kernel':38} spills" + "".join(f"{head:>8}" for head in heads)
        ratios = [(r.auto.cycles / r.ours.cycles, r.scalar.cycles / r.ours.cycles) for r in rows]
        for ratio, row in sorted(zip(ratios, rows, strict=True), key=lambda pair: pair[0]):
            costs = (row.ours, row.auto, row.scalar)
            figures = [*(c.instructions for c in costs), *(c.cycles for c in costs), *ratio]
            yield f"{row.name:38}{self.spills[row.name]:7}" + "".join(f"{x:8.2f}" for x in figures)
        means = map(geometric_mean, zip(*ratios, strict=True))
        yield f"{f'geometric mean of {len(rows)}':93}" + "".join(f"{x:8.2f}" for x in means)
