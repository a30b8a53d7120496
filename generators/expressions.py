"""Prints IR nodes as C++ statements on `op`, which is a `Lanes` or a `Scalars`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from dsl.dtypes import DType
from dsl.ir import Node, Spec
from dsl.ops import Op
from generators import cpp
from generators.phases import Mark

# Longer expressions are split, for readers and for compilers' nesting limits.
_LONGEST_EXPRESSION = 64
_LONGEST_QUOTE = 80

# What the templates and skeletons declare around the printed statements.
_TAKEN = """op Op tile Tile row at Walk Lanes Lift Unroll Elements Columns Rows Sum Max Min F16 BF16
MaxMagnitude LookedUp Abreast Phases MarginalPhases After Uniform Scalars ForRowValues
Ranks Sought Widest NeedsWiderLanes scalars sizes uniforms"""


class Printer:
    """The statements of one function, under the spec's names and beside the spec's lines."""

    def __init__(self, spec: Spec, names: Mapping[Node, str]) -> None:
        self.scope = cpp.Scope(_TAKEN.split())
        self.text: dict[Node, str] = {}  # A name or an expression for each node printed so far.
        self.conditions: dict[Node, str] = {}  # Overrides `text` as the condition of a `where`.
        self.cuts: Mapping[Node, Sequence[Mark]] = {}
        self.is_op_dependent = False  # On a template's parameter.
        self._spec = spec
        self._names = names
        self._quoted: set[int] = set()

    def name_for(self, node: Node, otherwise: str = "t") -> str:
        """The spec's name for a value, or for what it is a conversion of."""
        if node.uniform and node.op is Op.CAST and node not in self._names:
            node = node.args[0]
        if node.op in (Op.LOAD, Op.SCALAR):
            return str(node.attr)
        if node.op in (Op.SIZE, Op.INDEX):
            otherwise = f"{node.op.label}_{str(node.attr).replace('...', 'leading')}"
        return self._names.get(node, otherwise)

    def declare(self, node: Node, expression: str, otherwise: str = "t") -> str:
        self.text[node] = self.scope.claim(self.name_for(node, otherwise))
        return f"const auto {self.text[node]} = {expression};"

    def statements(self, nodes: Sequence[Node], roots: Iterable[Node]) -> list[str]:
        """Computes `nodes`, whose other operands have their `text`. The caller uses `roots`."""
        uses = Counter(arg for node in nodes for arg in node.args)
        uses.update(roots)
        lines = []
        for node in nodes:
            expression = self._expression(node)
            if uses[node] > 1 or node in self._names or len(expression) > _LONGEST_EXPRESSION:
                lines += [*self.quote(node.span.line), self.declare(node, expression)]
            else:
                self.text[node] = expression
        return lines

    def quote(self, line: int) -> list[str]:
        """A comment with a line of the spec, the first time that it is asked for."""
        if line in self._quoted:
            return []
        self._quoted.add(line)
        code = self._spec.lines[line - 1].partition("#")[0]
        text = " ".join(code.split())[:_LONGEST_QUOTE]
        return [cpp.comment(f"{PurePath(self._spec.path).name}:{line}: {text}")]

    def _expression(self, node: Node) -> str:
        args = [self.text[arg] for arg in node.args]
        method = cpp.method(node.op)
        if isinstance(node.attr, DType):
            method = f"{'template ' * self.is_op_dependent}{method}<{cpp.TYPES[node.attr]}>"
        if node.op is Op.WHERE:
            args[0] = self.conditions.get(node.args[0], args[0])
        marks = [(m.within, f"After<{m.phase}, {m.slot}>()") for m in self.cuts.get(node, ())]
        args += [f"at.Pause({mark})" for within, mark in marks if within]
        call = f"op.{method}({', '.join(args)})"
        return next((f"at.Carry({mark}, {call})" for within, mark in marks if not within), call)


def constant(node: Node) -> str:
    assert isinstance(node.attr, int | float)
    return cpp.literal(node.attr, node.type)
