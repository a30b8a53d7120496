"""Draws the ratios as SVG: a bar for each case, worst first within each size."""

import math
from collections.abc import Iterator, Sequence

from bench.peers.cases import SIZES
from bench.peers.report import Result, mean_ratio, ranked

_WIDTH, _HEIGHT = 880, 320
_LEFT, _TOP, _BOTTOM, _GAP = 44, 44, 40, 16
_COLOURS = {"C++": "#d9730d", "Python": "#2a6fbb"}


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{text}</text>'


def _elements(results: Sequence[Result]) -> Iterator[str]:
    low = min(math.floor(math.log2(results[0].ratio)), -1)
    high = max(math.ceil(math.log2(results[-1].ratio)), 2)

    def height(ratio: float) -> float:
        return _TOP + (high - math.log2(ratio)) / (high - low) * (_HEIGHT - _TOP - _BOTTOM)

    title = f"Speed over the fastest peer of each case: geometric mean {mean_ratio(results):.2f}"
    yield _text(_LEFT, 22, title, 'font-weight="bold"')
    for i, (interface, colour) in enumerate(_COLOURS.items()):
        yield _text(_WIDTH - 190 + 80 * i, 22, f"from {interface}", f'fill="{colour}"')
    for power in range(low, high + 1):
        y, colour = height(2.0**power), "#ddd" if power else "#000"
        yield f'<path d="M{_LEFT} {y:.1f}H{_WIDTH - _GAP}" stroke="{colour}"/>'
        yield _text(_LEFT - 6, y + 4, f"{2.0**power:g}", 'text-anchor="end"')

    panels = {size: [r for r in results if r.case.size == size] for size in SIZES}
    panels = {size: members for size, members in panels.items() if members}
    pitch = (_WIDTH - _LEFT - _GAP * len(panels)) / len(results)
    left = float(_LEFT)
    for size, members in panels.items():
        for interface, colour in _COLOURS.items():
            bars = "".join(
                f"M{left + (i + 0.5) * pitch:.1f} {height(1):.1f}V{height(r.ratio):.1f}"
                for i, r in enumerate(members)
                if r.interface == interface
            )
            yield f'<path d="{bars}" stroke="{colour}" stroke-width="{0.8 * pitch:.1f}"/>'
        middle, label = left + pitch * len(members) / 2, f"{size}: {mean_ratio(members):.2f}"
        yield _text(middle, _HEIGHT - 16, label, 'text-anchor="middle"')
        left += pitch * len(members) + _GAP


def chart(results: Sequence[Result]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
            'font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *_elements(ranked(results)),
            "</svg>\n",
        ]
    )
