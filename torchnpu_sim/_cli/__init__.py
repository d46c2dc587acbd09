"""The `torchnpu-sim` command."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence

from .. import _C
from .._journal import Collector
from .._report import KINDS
from .._report.gate import parse_kinds
from . import _info, _ops, _run
from ._review import FORMATS, Review, load_all

_PROG = "torchnpu-sim"
_LARGEST_COUNT = 1_000_000

# Each flag sets TORCHNPU_SIM_<FLAG>. One with no metavar is a switch.
_FLAGS = {
    "chip": ("NAME", "the chip to simulate; `torchnpu-sim info` lists them"),
    "devices": ("N", "the number of devices"),
    "memory": ("SIZE", "the memory of each device, such as 8GiB"),
    "strict": (None, "make a CPU fallback an error"),
    "sanitize": (None, "find races between streams, and poison uninitialised memory"),
    "report": ("FILE", "also write the report as JSON"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. Bad usage exits with 2."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if arguments[:1] == ["codegen"]:
        from ..codegen.cli import main as codegen

        # Collections would walk torch's many objects, which slows a large file.
        gc.freeze()
        gc.disable()
        status: int = codegen(arguments[1:], f"{_PROG} codegen")
        return status

    options = _parser().parse_args(arguments)
    for flag in _FLAGS:
        if (value := getattr(options, flag, None)) is not None:
            os.environ[_variable(flag)] = value
    failure = None
    try:
        settings = _C.settings()
        if options.action in ("run", "plan"):
            command = options.command[1:] if options.command[:1] == ["--"] else options.command
            if not command:
                raise ValueError("no command to run")
            review = _review(options)
            collector = Collector()
            job = _job(options, collector)
        elif options.action == "report":
            text, failure = _review(options).conclude(load_all(options.files), options.format)
        elif options.action == "info":
            text = _info.describe(settings)
        else:
            text = _ops.describe(options.name, settings.chip)
    except (OSError, ValueError) as error:
        options.parser.error(str(error))
    if options.action in ("run", "plan"):
        return _run.run(command, collector, review, job)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly in `torchnpu-sim info | head`
    print(text, flush=True)
    if failure:
        print(failure, file=sys.stderr)
    return 1 if failure else 0


def _job(options: argparse.Namespace, collector: Collector) -> _run.Job:
    if options.action == "run":
        return _run.Job()
    from ._plan import PlannedJob  # here, since `run` has no use for it

    try:
        return PlannedJob(options, collector)
    except (OSError, ValueError):
        collector.finish()
        raise


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= _LARGEST_COUNT):
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number from 1 to {_LARGEST_COUNT}")
    return int(text)


def _review(options: argparse.Namespace) -> Review:
    fail_on = parse_kinds(",".join(options.fail_on) if options.fail_on else ())
    baseline = load_all(options.baseline)
    return Review(baseline, fail_on, options.all)


def _variable(flag: str) -> str:
    return f"TORCHNPU_SIM_{flag.upper()}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=_PROG, description="A simulated Ascend npu for PyTorch.")
    actions = parser.add_subparsers(dest="action", required=True)

    def add_action(name: str, summary: str, *flags: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        action.set_defaults(parser=action)
        for flag in flags:
            metavar, meaning = _FLAGS[flag]
            help_text = f"{meaning} ({_variable(flag)})"
            if metavar is None:
                action.add_argument(f"--{flag}", action="store_const", const="1", help=help_text)
            else:
                action.add_argument(f"--{flag}", metavar=metavar, help=help_text)
        return action

    run = add_action("run", "run a command as if torch_npu and a chip were there", *_FLAGS)
    plan = add_action("plan", "tell whether a full-size job fits, without computing it", *_FLAGS)
    plan.add_argument(
        "--ranks", type=_count, metavar="N", help="let one process stand for this many ranks"
    )
    plan.add_argument(
        "--steps", type=_count, default=3, metavar="N", help="stop after N optimizer steps (3)"
    )
    plan.add_argument("--html", metavar="FILE", help="also draw the memory over time")
    for action in run, plan:
        action.add_argument("command", nargs=argparse.REMAINDER, help="-- COMMAND [ARGUMENT...]")
    report = add_action("report", "merge stored reports, and print them")
    report.add_argument("files", nargs="+", metavar="FILE", help="written by `run --report`")
    report.add_argument("--format", choices=FORMATS, default="text")
    for action in run, plan, report:
        action.add_argument(
            "--fail-on",
            action="append",
            metavar="KIND[,KIND]",
            help=f"exit with 1 if there are such findings: {', '.join(KINDS)}",
        )
        action.add_argument(
            "--baseline",
            action="append",
            default=[],
            metavar="FILE",
            help="accept the findings of this earlier report",
        )
        action.add_argument("--all", action="store_true", help="list every place, host waits too")
    add_action("info", "show the versions, the devices and the chips", "chip", "devices", "memory")
    ops = add_action("ops", "show how a chip treats an operator", "chip")
    ops.add_argument(
        "name",
        metavar="NAME",
        nargs="?",
        help="such as cumsum, add.Tensor or npu_rms_norm; without one, list those that ATen lacks",
    )
    add_action("codegen", "generate kernel declarations and registrations from a yaml file")
    return parser
