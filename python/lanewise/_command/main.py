"""Parses the command line, and turns errors into messages."""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from lanewise import __version__
from lanewise._command.emit import emit
from lanewise._command.explain import explain
from lanewise._command.specs import CommandError, RejectedSpecsError, load_specs, select_kernels
from lanewise._command.vendor import vendor
from lanewise._compiler import CompileError


def main() -> int:
    arguments = _parser().parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly when piped into `head`.
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except RejectedSpecsError as error:
        print(error, file=sys.stderr)
    except (CommandError, CompileError, ImportError, MemoryError, OSError, ValueError) as error:
        print(f"lanewise: error: {error}", file=sys.stderr)
    return 1


def _run(arguments: argparse.Namespace) -> int:
    # The commands that need the extension module import it only when they run.
    if arguments.command == "info":
        from lanewise._command.info import info

        info()
        return 0
    specs = load_specs(arguments.specs)
    if arguments.command == "check":
        for spec in specs:
            print(f"{spec.path}: ok: {', '.join(kernel.name for kernel in spec.kernels)}")
    elif arguments.command == "emit":
        parts = (arguments.c_interface, arguments.python)
        if arguments.runtime or any(parts):
            vendor(specs, arguments.library, arguments.output_dir, *parts)
        elif specs:
            emit(specs, arguments.library, arguments.output_dir)
        else:
            raise CommandError("emit needs a SPEC, or --runtime for the kernel library")
    elif arguments.command == "explain":
        print("\n\n".join(explain(kernel) for _, kernel in select_kernels(specs, arguments.kernel)))
    else:
        from lanewise._command import trials

        kernels = select_kernels(specs, arguments.kernel)
        targets = trials.select_targets(arguments.target)
        if arguments.command == "test":
            return 0 if trials.test(kernels, targets, arguments.rounds, arguments.seed) else 1
        trials.bench(kernels, targets, arguments.elements, arguments.threads)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lanewise", description="Works on .kernel files.")
    parser.add_argument("--version", action="version", version=f"lanewise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def on_specs(name: str, summary: str, count: str = "+") -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("specs", nargs=count, type=Path, metavar="SPEC")
        return command

    on_specs("check", "report every mistake in the specs")
    emit = on_specs("emit", "write a library's C++ header and sources", "*")
    explain = on_specs("explain", "show each kernel's plan, passes, variants and costs")
    test = on_specs("test", "compare each kernel with its scalar reference, on every target")
    bench = on_specs("bench", "time each kernel on every target and in every variant")
    commands.add_parser("info", help="show the CPU, targets, threads and compiler")

    emit.add_argument("--library", metavar="NAME", help="default: the first spec's name")
    emit.add_argument(
        "-o", "--output-dir", type=Path, default=Path(), metavar="DIR", help="default: here"
    )
    for flag, meaning in [
        ("--runtime", "add the runtime's sources; with no SPEC, emit the kernel library"),
        ("--c-interface", "the same, and the C interface"),
        ("--python", "the same, and the C interface and the Python package"),
    ]:
        emit.add_argument(flag, action="store_true", help=meaning)
    only = "only this one; may be repeated"
    for command in (explain, test, bench):
        command.add_argument("--kernel", action="append", default=[], metavar="NAME", help=only)
    for command in (test, bench):
        command.add_argument("--target", action="append", default=[], metavar="NAME", help=only)
    for command, flag, least, most, default, meaning in [
        (test, "--rounds", 0, 10**6, 1, "of new arguments; 0 is a brief one"),
        (test, "--seed", 0, 2**64 - 1, 0, "of the arguments"),
        (bench, "--elements", 1, 2**30, 2**15, "in the largest array"),
        (bench, "--threads", 1, 1024, 1, "for a large call"),
    ]:
        text = f"{meaning} (default: {default})"
        command.add_argument(
            flag, type=_within(least, most), default=default, metavar="N", help=text
        )
    return parser


def _within(least: int, most: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    return integer
