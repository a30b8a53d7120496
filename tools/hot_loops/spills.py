"""Counts spills in clang's assembly, whose comments mark both spills and loops."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_FUNCTION = re.compile(r"^(\w+):.*?^\.Lfunc_end", re.MULTILINE | re.DOTALL)
_BLOCK = re.compile(r"^(?=\.LBB\w+:|(?:#|//) %bb\.\d+:)", re.MULTILINE)
_LABEL = re.compile(r"\.L(BB\w+):")
_MEMBER = re.compile(r"in Loop: Header=(BB\w+)")
_SPILL = re.compile(r"(?:#|//) .*\b(?:Spill|Reload)$", re.MULTILINE)
_STACK = re.compile(r"\bsp\b")
_CALL = re.compile(r"^\t(?:bl|call)\t(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Loop:
    """An innermost loop."""

    function: str
    text: str
    spills: int  # Stores and reloads, of any register, here and in the functions that it calls.


def innermost_loops(assembly: str) -> Iterator[Loop]:
    functions = {match[1]: match[0] for match in _FUNCTION.finditer(assembly)}
    for name, body in functions.items():
        blocks = _BLOCK.split(body)
        for header in blocks:
            if "This Inner Loop Header" in header and (label := _LABEL.match(header)):
                text = "".join(b for b in blocks if b is header or label[1] in _MEMBER.findall(b))
                # A variable that never left the stack is not marked, but costs as much.
                yield Loop(name, text, _spills(text, functions) or len(_STACK.findall(text)))


def _spills(text: str, functions: Mapping[str, str]) -> int:
    count = len(_SPILL.findall(text))
    for callee in set(_CALL.findall(text)) & functions.keys():
        others = {name: body for name, body in functions.items() if name != callee}
        count += _spills(functions[callee], others)
    return count
