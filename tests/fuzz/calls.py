"""Draws calls of a kernel, and writes them with their expected results for replay.cc."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from tests.fuzz import tree
from tests.fuzz.evaluate import Evaluator
from tests.fuzz.ranges import STORAGE, Array, Range, convert, exactly
from tests.fuzz.spec import Spec
from tests.fuzz.tree import ELEMENTS, FLOATS, Parameter

_SUCCEEDS, _FAILS, _MAY_FAIL = range(3)
_NAN, _GREATEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_LONGEST_BYTE_PRODUCT = 33_025
_NEEDS_ELEMENTS = (*tree.EXTREMES, "softmax", "logsumexp")


@dataclass(frozen=True)
class _Placement:
    buffer: int
    offset: int
    strides: dict[str, list[int]]  # In bytes, by axis. `...` may have any number.


def _width(element: str) -> int:
    return 2 if element in ("f16", "bf16") else np.dtype(STORAGE[element]).itemsize


def _stored(values: Array, element: str) -> Array:
    if element == "bf16":
        return (values.view(np.int32) >> 16).astype(np.int16)
    return values.astype(np.float16 if element == "f16" else STORAGE[element])


def _ranks(values: Array, element: str) -> Array:
    """Integers in the order of the values, as `Rank` in replay.cc makes them."""
    if element not in FLOATS:
        return values.astype(np.int64)
    bits = _stored(values, element).view(f"i{_width(element)}")
    magnitude = (bits & np.iinfo(bits.dtype).max).astype(np.int64)
    return np.where(np.isnan(values), _NAN, np.where(bits < 0, -magnitude, magnitude))


class Call:
    """One call, on a grid of about `elements` at most. `tally` counts what it checks."""

    def __init__(self, spec: Spec, number: int, elements: int, tally: Counter[str]) -> None:
        self._spec = spec
        self._number = number
        self._tally = tally
        self._random = np.random.default_rng([spec.seed, number])
        self._arrays = [p for p in spec.parameters if p.role != "Scalar"]
        self._lookups = [x.detail for x in spec.trees if x.op == "take"]
        self._buffers: list[Array] = []
        self._places: dict[Parameter, _Placement] = {}
        self._outcome = _SUCCEEDS
        self._draw_shapes(elements)
        self._sizes = {axis: math.prod(shape) for axis, shape in self._shapes.items()}
        self._style = self._random.choice(["small", "small", "wide", "special"])
        self._values = {p: self._draw(p) for p in spec.parameters if p.role == "Scalar"}
        for parameter in sorted(self._arrays, key=lambda p: p.role == "Out"):
            self._place(parameter)

    def write(self, file: BinaryIO) -> None:
        """In the order that replay.cc reads: 64-bit words, and blocks after their length."""

        def words(*numbers: int) -> None:
            file.write(np.array(numbers, np.int64).tobytes())

        def block(data: bytes) -> None:
            words(len(data))
            file.write(data)

        expected = self._expected()
        block(self._spec.name.encode())
        words(self._number, self._outcome, len(self._buffers))
        for buffer in self._buffers:
            block(buffer.tobytes())
        words(len(self._spec.parameters))
        for p in self._spec.parameters:
            words(ELEMENTS.index(p.element))
            if p.role == "Scalar":
                words(-1)
                block(self._values[p].tobytes())
                continue
            shape, strides = self._geometry(p)
            words(self._places[p].buffer, self._places[p].offset, len(shape), *shape, *strides)
            block(self._checks(p, expected[p]).tobytes() if p in expected else b"")
        self._tally["calls"] += 1

    def _draw_shapes(self, elements: int) -> None:
        random = self._random
        axes = sorted({axis for p in self._arrays for axis in p.axes})
        self._shapes = {a: [1] * (random.integers(4) if a == "..." else 1) for a in axes}
        dimensions = [(a, i) for a in axes for i in range(len(self._shapes[a]))]
        has_product = any(map(tree.may_be_matmul, self._spec.trees))
        room = min(elements, _LONGEST_BYTE_PRODUCT) if has_product else elements
        never_empty = {axis for _, _, axis in self._lookups}
        for choice in random.permutation(len(dimensions)):
            axis, i = dimensions[choice]
            most = min(room, random.choice([3, 9, 40, 150, 700, room]))
            size = int(random.integers(most // 3, most)) + 1
            room //= size
            is_empty = axis not in never_empty and random.random() < 0.03
            self._shapes[axis][i] = 0 if is_empty else size

    def _draw(self, parameter: Parameter) -> Array:
        """With a dimension for each axis of the kernel."""
        random, element = self._random, parameter.element
        shape = [size if axis in parameter.axes else 1 for axis, size in self._sizes.items()]
        values: Array = random.integers(-6, 7, shape)
        if element == "bool":
            return np.asarray(random.random(shape) < random.choice([0.02, 0.5, 0.5, 0.98]))
        if element in FLOATS:
            values = random.normal(0, 3, shape) if self._style == "wide" else values / 4
            if self._style == "special":
                special = random.choice([np.nan, np.inf, -np.inf, -0.0, 65519, 1e9, 1e-6], shape)
                values = np.where(random.random(shape) < 0.02, special, values)
        elif tables := [axis for _, positions, axis in self._lookups if positions is parameter]:
            values = random.integers(0, self._sizes[tables[0]], shape)
        elif self._style != "small":
            info = np.iinfo(STORAGE[element])
            wide = random.integers(info.min, info.max, shape) >> random.integers(0, info.bits)
            values = np.where(
                random.random(shape) < 0.1, random.choice([info.min, info.max], shape), wide
            )
        with np.errstate(all="ignore"):
            return convert(exactly(np.asarray(values)), element).low

    def _place(self, parameter: Parameter) -> None:
        if parameter.role == "Out" and self._alias(parameter):
            return
        random, width = self._random, _width(parameter.element)
        values = self._draw(parameter)
        strides = {axis: [0] * len(self._shapes[axis]) for axis in parameter.axes}
        order = [(axis, i) for axis in strides for i in range(len(strides[axis]))][::-1]
        is_plain = random.random() < 0.5
        if random.random() < 0.3:
            order = [order[i] for i in random.permutation(len(order))]
        offset = 0 if is_plain else int(random.choice([0, 0, 1, width]))
        extent, stride = offset + width, width
        for axis, i in order:
            reach = max(self._shapes[axis][i] - 1, 0)
            if not is_plain:
                if parameter.role == "In" and random.random() < 0.1:
                    continue
                stride += int(random.choice([0, 0, 0, 0, width, width, 1]))
            is_reversed = not is_plain and random.random() < 0.2
            strides[axis][i] = -stride if is_reversed else stride
            offset += stride * reach * is_reversed
            extent += stride * reach
            stride *= reach + 1
        self._places[parameter] = _Placement(len(self._buffers), offset, strides)
        self._buffers.append(random.integers(0, 256, extent, np.uint8))
        if parameter.role != "Out":
            self._fill(parameter, values)

    def _fill(self, parameter: Parameter, values: Array) -> None:
        """Zero strides repeat elements, so the values are those that end up in memory."""
        place, stored = self._places[parameter], _stored(values, parameter.element)
        shape = [n for axis in self._sizes if axis in parameter.axes for n in self._shapes[axis]]
        strides = [n for axis in self._sizes for n in place.strides.get(axis, [])]
        first = tuple(slice(None if stride else 1) for stride in strides)
        repeated = np.broadcast_to(values.reshape(shape)[first], shape)
        self._values[parameter] = repeated.reshape(values.shape)
        if values.size:
            view = np.ndarray(
                shape, stored.dtype, self._buffers[place.buffer], place.offset, strides
            )
            view[...] = stored.reshape(shape)[first]

    def _alias(self, output: Parameter) -> bool:
        """Puts an output on an input, or may decide not to."""
        written = {place.buffer for p, place in self._places.items() if p.role != "In"}
        twins = [
            p
            for p, place in self._places.items()
            if ({*p.axes}, _width(p.element)) == ({*output.axes}, _width(output.element))
            and place.buffer not in written
            and all(all(strides) for strides in place.strides.values())
        ]
        if not twins or self._random.random() < 0.3:
            return False
        twin = twins[self._random.integers(len(twins))]
        self._places[output] = replace(self._places[twin])
        factors = tree.walk(filter(tree.may_be_matmul, self._spec.trees))
        if any(x.detail is twin for x in factors) or any(twin is t for t, _, _ in self._lookups):
            self._outcome = _MAY_FAIL
        self._tally["aliased outputs"] += 1
        return True

    def _geometry(self, parameter: Parameter) -> tuple[list[int], list[int]]:
        shape = [n for axis in parameter.axes for n in self._shapes[axis]]
        return shape, [n for axis in parameter.axes for n in self._places[parameter].strides[axis]]

    def _expected(self) -> dict[Parameter, Range]:
        def is_empty(axes: tuple[str, ...] | tree.Axes) -> bool:
            return any(self._sizes[axis] == 0 for axis in axes)

        stores = self._spec.stores
        if all(is_empty(store.output.axes) for store in stores):
            self._outcome = _MAY_FAIL
            return {}
        if any(x.op in _NEEDS_ELEMENTS and is_empty(x.detail) for x in self._spec.trees):
            self._outcome = _FAILS
            return {}
        evaluator = Evaluator(self._sizes, self._values)
        expected = {}
        for store in stores:
            value = (
                tree.apply("+", tree.read(store.output), store.value) if store.adds else store.value
            )
            expected[store.output] = evaluator.value(tree.cast(store.output.element, value))
        return expected

    def _checks(self, output: Parameter, allowed: Range) -> Array:
        """A row for each element: its offset, and the least and greatest rank that it may have."""
        shape = [n for axis in self._sizes if axis in output.axes for n in self._shapes[axis]]
        strides = [n for axis in self._sizes for n in self._places[output].strides.get(axis, [])]
        offsets = np.zeros(shape, np.int64)
        for positions, stride in zip(np.indices(shape, sparse=True), strides, strict=True):
            offsets += positions * stride
        offsets = offsets.reshape([n if a in output.axes else 1 for a, n in self._sizes.items()])
        with np.errstate(all="ignore"):
            low = np.where(allowed.unknown, _NAN, _ranks(allowed.low, output.element))
            high = np.where(allowed.unknown, _GREATEST, _ranks(allowed.high, output.element))
        offsets, low, high, unknown = np.broadcast_arrays(offsets, low, high, allowed.unknown)
        self._tally["elements"] += offsets.size
        self._tally["elements with one allowed value"] += int((low == high).sum())
        self._tally["elements with any value allowed"] += int(unknown.sum())
        return np.stack([offsets, low, high], -1)
