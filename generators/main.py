"""The generator as a build tool: specs in, one C++ file out."""

import argparse
import sys
from pathlib import Path

from dsl.diagnostics import SpecError
from dsl.frontend import load
from generators.interface import emit_header
from generators.reference import emit_reference
from generators.source import emit_source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["header", "source", "reference"])
    parser.add_argument("library")
    parser.add_argument("output", type=Path)
    parser.add_argument("specs", type=Path, nargs="+")
    args = parser.parse_args()
    try:
        specs = [load(path) for path in args.specs]
        if args.what == "header":
            text = emit_header(specs, args.library)
        else:
            (spec,) = specs
            emit = emit_source if args.what == "source" else emit_reference
            text = emit(spec, args.library)
    except SpecError as error:
        sys.exit(str(error))
    args.output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
