"""A random kernel, and its text."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tests.fuzz.tree import REDUCERS, Parameter, Tree, walk

_SCALARS = {"f64": "float", "i64": "int", "bool": "bool"}


@dataclass(frozen=True)
class Store:
    output: Parameter
    value: Tree
    adds: bool = False  # Written with `+=`.


@dataclass(frozen=True)
class Spec:
    seed: int
    parameters: list[Parameter]
    stores: list[Store]
    spare_names: list[str]
    must_plan: bool  # It stays within what docs/language.md promises of matmuls.

    @property
    def name(self) -> str:
        return f"seed{self.seed}"

    @property
    def trees(self) -> list[Tree]:
        return list(walk(store.value for store in self.stores))

    def text(self) -> str:
        head = f"@kernel\ndef {self.name}({', '.join(map(_declaration, self.parameters))}):\n"
        return head + "".join(f"    {line}\n" for line in self._statements())

    def _statements(self) -> Iterator[str]:
        """Shared values get names. So does an `InOut`'s old value, which its store would hide."""
        uses = Counter(arg for tree in self.trees for arg in tree.args)
        spare = iter(self.spare_names)
        texts: dict[Tree, str] = {}
        for tree in self.trees:
            texts[tree] = _expression(tree, [texts[arg] for arg in tree.args])
            is_rebound = tree.op == "read" and tree.detail.role == "InOut"
            if is_rebound or (uses[tree] > 1 and tree.args):
                name = next(spare)
                yield f"{name} = {texts[tree]}"
                texts[tree] = name
        for store in self.stores:
            yield f"{store.output.name} {'+=' if store.adds else '='} {texts[store.value]}"


def _declaration(parameter: Parameter) -> str:
    if parameter.role == "Scalar":
        return f"{parameter.name}: {_SCALARS[parameter.element]}"
    array = parameter.element + (f"[{', '.join(parameter.axes)}]" if parameter.axes else "")
    return f"{parameter.name}: {array if parameter.role == 'In' else f'{parameter.role}[{array}]'}"


def _expression(tree: Tree, args: list[str]) -> str:
    op, detail = tree.op, tree.detail
    if op == "read":
        return str(detail.name)
    if op == "literal":
        return f"({detail})" if detail < 0 else str(detail)
    if op in ("size", "index"):
        args = [detail]
    elif op == "take":
        args = [detail[0].name, detail[1].name, f"over={detail[2]}"]
    elif op in REDUCERS:
        args.append(f"over={detail[0]}" if len(detail) == 1 else f"over=({', '.join(detail)})")
        args += [f'mode="{tree.mode}"'] if tree.mode else []
    if op.isidentifier():
        return f"{op}({', '.join(args)})"
    return f"({op}{args[0]})" if len(args) == 1 else f"({args[0]} {op} {args[1]})"
