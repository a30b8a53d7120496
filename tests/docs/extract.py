"""Turns the examples in the docs into files to build: `extract.py OUTPUT PAGE...`."""

import re
import sys
from pathlib import Path

PRELUDE = """#undef NDEBUG
#include <cassert>
#include <iostream>
#include <vector>

#include "generated/kernels.h"
#include "runtime/registry.h"
#include "runtime/target.h"
#include "tests/docs/tutorial.h"
"""


def blocks(pages, language):
    found = []
    for page in pages:
        text = Path(page).read_text(encoding="utf-8")
        own = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        assert own, f"{page} has no {language} example"
        found += own
    return found


def program(pages):
    """Runs each C++ block, every one of which leaves a `status`."""
    bodies = [re.sub(r"#include .*", "", block) for block in blocks(pages, "cpp")]
    scopes = "".join(f"{{\n{body}assert(status.ok());\n}}\n" for body in bodies)
    return f"{PRELUDE}\nint main() {{\n{scopes}}}\n"


if __name__ == "__main__":
    output, *pages = sys.argv[1:]
    text = program(pages) if output.endswith(".cc") else "\n".join(blocks(pages, "python"))
    # Under another name, since a reader who follows the tutorial adds this one to the library.
    text = text.replace("l2_normalize", "from_the_tutorial")
    Path(output).write_text(text, encoding="utf-8")
