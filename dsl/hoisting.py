"""Finds values that a loop would compute again for each position of an axis that they lack.

`rsqrt(variance + eps)` beside `x[..., c]` is one. A stage of their own computes them once.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from dsl.ir import Axes, Instance, Node, in_order
from dsl.ops import Kind
from dsl.steps import Step

# Instructions. A cheaper value hides behind the loop's loads and stores.
_WORTH_HOISTING = 10


@dataclass(frozen=True)
class _Burden:
    """What a value brings into a loop."""

    cost: int
    is_wide: bool  # A value of 64 bits, which halves the loop's lanes.


def repeated_values(instance: Instance, passes: Iterable[tuple[Axes, Step]]) -> list[Node]:
    """The ones that repay it. Each pass comes with the axes of its stage."""
    burdens = _burdens(instance)
    repeated: dict[Node, None] = {}
    for axes, step in passes:
        movable = {node for node in step.body if node in burdens and node.axes < axes}
        users = [*(n for n in step.body if n not in movable), *(fold.node for fold in step.folds)]
        for node in [*(arg for user in users for arg in user.args), *step.writes.values()]:
            if node in movable and _repays(node, burdens[node]):
                repeated[node] = None
    return list(repeated)


def _repays(node: Node, burden: _Burden) -> bool:
    return burden.cost >= _WORTH_HOISTING or (burden.is_wide and node.type.bits < 64)


def _burdens(instance: Instance) -> dict[Node, _Burden]:
    """Of the values that are no larger than one of their inputs, or of the reductions they read."""
    burdens: dict[Node, _Burden] = {}
    nodes = in_order(store.value for store in instance.stores)
    # No stage may come between a product and what follows it.
    reads_reductions = all(node.op.kind is not Kind.MATMUL for node in nodes)
    sources = (Kind.LEAF, Kind.REDUCER) if reads_reductions else (Kind.LEAF,)
    for node in nodes:
        is_wide = node.type.bits == 64
        if node.uniform or node.op.kind in sources:
            burdens[node] = _Burden(0, is_wide)
            continue
        if node.op.kind in (Kind.REDUCER, Kind.MATMUL) or any(a not in burdens for a in node.args):
            continue
        # Operands with fewer axes are mostly row values, which are computed once already.
        if alike := [burdens[arg] for arg in set(node.args) if arg.axes == node.axes]:
            cost = min(node.op.cost + sum(burden.cost for burden in alike), _WORTH_HOISTING)
            burdens[node] = _Burden(cost, is_wide or any(burden.is_wide for burden in alike))
    return burdens
