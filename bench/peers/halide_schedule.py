"""Builds and schedules a Halide pipeline over the rows of matrices whose layout is known."""

from collections.abc import Callable, Sequence
from typing import Any

import halide as hl

Expr = Any
_ACCUMULATORS = 4  # Vectors, to hide the latency of a reduction.
_ROWS_ACROSS = 512  # How many rows go side by side when they are adjacent in memory.

_REDUCERS: dict[str, tuple[float, Callable[[Expr, Expr], Expr]]] = {
    "sum": (0, lambda a, b: a + b),
    "max": (-3e38, hl.max),
    "min": (2**30, hl.min),
}


def _power_of_two_within(n: int) -> int:
    return 1 << (n.bit_length() - 1)


class Rows:
    """Expressions are of the column `j` and the row `i`. Each row is finished while in cache.

    Vectors lie along a row, or with `across` hold one element each of several rows.
    """

    def __init__(self, rows: int, n: int, lanes: int, threads: int, across: int) -> None:
        self.rows, self.n, self._threads = rows, n, threads
        self.j, self.i, self._block = hl.Var("j"), hl.Var("i"), hl.Var("block")
        self._across = across and min(across, _ROWS_ACROSS, max(rows // threads, 1))
        self._lanes = min(lanes, _power_of_two_within(self._across or n))
        self._level = hl.LoopLevel()

    def stage(self, value: Expr) -> Expr:
        """Computes each element once, and keeps it for the row's later passes."""
        kept = hl.Func()
        kept[self.j, self.i] = value
        kept.compute_at(self._level)
        if self._across:
            kept.reorder_storage(self.i, self.j).reorder(self.i, self.j)
        kept.vectorize(self.i if self._across else self.j, self._lanes)
        return kept[self.j, self.i]

    def once(self, value: Expr) -> Expr:
        """Computes a value of the row once."""
        kept = hl.Func()
        kept[self.i] = value
        self._for_each_row(kept)
        return kept[self.i]

    def reduce(self, reducer: str, value: Expr) -> Expr:
        start, combine = _REDUCERS[reducer]
        i, element, result = self.i, hl.Func(), hl.Func()
        element[self.j, i] = value
        identity = hl.cast(element.type(), hl.f32(start))
        result[i] = identity
        self._for_each_row(result)
        if self._across:
            k = hl.RDom([(0, self.n)])
            result[i] = combine(result[i], element[k.x, i])
            result.update().reorder(i, k.x).vectorize(i, self._lanes, hl.TailStrategy.GuardWithIf)
            return result[i]

        width = self._lanes * (_ACCUMULATORS if self.n >= 8 * _ACCUMULATORS * self._lanes else 1)
        lane, partial, k = hl.Var(), hl.Func(), hl.RDom([(0, self.n // width)])
        partial[lane, i] = identity
        if rest := self.n % width:  # The last vector, less what the others cover.
            last = element[self.n - width + lane, i]
            partial = hl.Func()
            partial[lane, i] = hl.select(lane >= width - rest, last, identity)
        partial[lane, i] = combine(partial[lane, i], element[k.x * width + lane, i])
        partial.compute_at(self._level).bound(lane, 0, width).vectorize(lane)
        partial.update().reorder(lane, k.x).vectorize(lane)
        lanes = hl.RDom([(0, width)])
        result[i] = combine(result[i], partial[lanes.x, i])
        result.update().atomic().vectorize(lanes.x)
        return result[i]

    def matrices(self, values: Sequence[Expr], in_place: bool = False) -> Any:
        """The output, of elements. Vectors may overlap at the end unless it is `in_place`."""
        output, inner = hl.Func(), hl.Var()
        output[self.j, self.i] = hl.Tuple(list(values))
        tail = hl.TailStrategy.GuardWithIf if in_place else hl.TailStrategy.ShiftInwards
        output.bound(self.j, 0, self.n).bound(self.i, 0, self.rows)
        output.split(self.i, self._block, inner, self._across or 1, tail)
        if self._across:
            output.reorder(inner, self.j, self._block).vectorize(inner, self._lanes, tail)
        else:
            output.vectorize(self.j, self._lanes * (2 if self.n >= 16 * self._lanes else 1), tail)
        return self._share(output)

    def per_row(self, value: Expr) -> Any:
        """The output, of one value for each row."""
        output, inner = hl.Func(), hl.Var()
        output[self.i] = value
        output.bound(self.i, 0, self.rows).split(self.i, self._block, inner, self._across or 1)
        if self._across and self._lanes > 1:
            output.vectorize(inner, self._lanes)
        return self._share(output)

    def total(self, value: Expr, finish: Callable[[Expr], Expr]) -> Any:
        """The output, `finish` of the sum of all elements."""
        sums, output = self.per_row(self.reduce("sum", value)).compute_root(), hl.Func()
        output[()] = finish(hl.sum(sums[hl.RDom([(0, self.rows)]).x]))
        return output

    def _for_each_row(self, func: Any) -> None:
        func.compute_at(self._level)
        if self._across and self._lanes > 1:
            func.vectorize(self.i, self._lanes)

    def _share(self, output: Any) -> Any:
        if self._threads > 1:
            task, blocks = hl.Var(), -(-self.rows // (self._across or 1))
            share = -(-blocks // self._threads)
            output.split(self._block, task, self._block, share, hl.TailStrategy.GuardWithIf)
            output.parallel(task)
        self._level.set(hl.LoopLevel(output, self._block))
        return output
