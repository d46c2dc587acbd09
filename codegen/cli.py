"""The command line of `python -m codegen` and `torchnpu-sim codegen`."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .baseline import check_baseline
from .errors import CodegenError, Problem
from .generator import DEFAULT_YAML, write
from .loader import load


def main(argv: Sequence[str] | None = None, prog: str | None = None) -> int:
    """Returns the exit status: 0, or 1 after printing the mistakes. Bad usage exits with 2."""
    options = _parser(prog).parse_args(argv)
    # Upstream's switch is on for any value, even "0".
    aclnn_extension = options.aclnn_extension or bool(os.environ.get("ACLNN_EXTENSION_SWITCH"))
    try:
        functions = load(options.yaml, options.torch_version)
        if options.check_baseline:
            check_baseline(functions, options.check_baseline)
        write(functions, options.out, aclnn_extension=aclnn_extension)
    except CodegenError as error:
        print(error, file=sys.stderr)
        return 1
    for entry in functions.left_out:
        warning = Problem(str(functions.path), entry.line, f"warning: left out: {entry.reason}")
        print(warning, file=sys.stderr)
    count = len(functions.entries)
    summary = f"{count} {'entry' if count == 1 else 'entries'} for torch {functions.torch_version}"
    if options.check_baseline:
        summary += f", compatible with {options.check_baseline}"
    print(f"{options.out}: {summary}")
    return 0


def _parser(prog: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=prog,
        description="Generate kernel declarations and registrations from op-plugin's yaml format.",
    )
    parser.add_argument(
        "--yaml",
        type=Path,
        default=DEFAULT_YAML,
        metavar="FILE",
        help="the operator list (default: torchnpu_sim's own op_plugin_functions.yaml)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("build/generated"),
        metavar="DIR",
        help="where to write (default: %(default)s)",
    )
    parser.add_argument(
        "--torch-version",
        metavar="VERSION",
        help="take the entries for this version, such as 2.13 (default: the installed torch)",
    )
    parser.add_argument(
        "--aclnn-extension",
        action="store_true",
        help="generate for operators outside the tree (also set by ACLNN_EXTENSION_SWITCH)",
    )
    parser.add_argument(
        "--check-baseline",
        type=Path,
        metavar="JSON",
        help="first check that no schema recorded in this baseline is broken, and none is missing",
    )
    return parser
