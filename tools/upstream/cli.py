"""Runs a suite of op-plugin's tests unchanged on the simulator."""

import argparse
import os
import sys
from pathlib import Path

import yaml

from .outcomes import Outcome
from .running import CHIP, load_simulator, run_files
from .verdict import Verdict, read_expectations


def main() -> int:
    options = _parser().parse_args()
    checkout = options.checkout.resolve()
    functions = yaml.safe_load((checkout / "op_plugin/config/op_plugin_functions.yaml").read_text())
    operators = {e["func"].partition("(")[0].partition(".")[0] for e in functions["custom"]}
    expected = read_expectations(options.expectations, options.suite)
    folder = checkout / "test" / options.suite
    files = sorted({f for p in options.files or ["test_*.py"] for f in folder.glob(p)})
    load_simulator()
    outcomes: list[Outcome] = []
    for done, of_file in enumerate(run_files(files, options.jobs, options.seconds), 1):
        outcomes += of_file
        print(done, of_file[:1], file=sys.stderr)
    verdict = Verdict(outcomes, operators, expected, not options.files)
    print(f"{options.suite} on {CHIP}", *verdict.lines(), sep="\n")
    return 0 if verdict.is_good else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.upstream", description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--suite", default="test_base_ops")
    parser.add_argument("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 4))
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--expectations", type=Path, default=Path(__file__).with_name("expectations.yaml"))
    return parser
