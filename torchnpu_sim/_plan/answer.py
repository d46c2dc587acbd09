"""From the records of a plan's processes to its verdict."""

import dataclasses
import json
from collections import Counter
from pathlib import Path

from .._report import Report
from .._report.fields import parse
from .._report.plan import DOES_NOT_FIT, FITS, MARGINAL, Guess, Plan
from .memory import Curves
from .request import Request


def conclude(request: Request, report: Report, status: int) -> tuple[Plan, Curves | None]:
    """The plan of the fullest device. `status` is that of the command."""
    files = sorted(Path(request.folder).glob("plan-*.json"))
    records = [record for file in files if (record := json.loads(file.read_bytes()))]
    plans = [parse(Plan, record["plan"]) for record in records]

    doubt = None
    if status != 0:
        doubt = "the command failed" if status > 0 else "a signal ended the command"
    elif not all(file.with_suffix(".success").exists() for file in files):
        doubt = "a process of the command failed"
    elif len(files) < report.processes or report.incomplete:
        doubt = "a process left no record, as when it is killed"
    elif not plans:
        doubt = "no process used an npu's memory"
    if not plans:
        return Plan(doubt=doubt), None

    plan = max(plans, key=Plan.fullness)
    curves = Curves(**records[plans.index(plan)]["curves"])
    has_hccl = any(each.parts["hccl"] or each.whole_run.collective_bytes for each in plans)
    margin = (request.overheads.margin_with_hccl if has_hccl else request.overheads.margin) << 20
    verdict = None
    if plan.shortage is not None:
        verdict = DOES_NOT_FIT
    elif doubt is None:
        verdict = FITS if plan.needed_bytes + margin <= plan.total_bytes else MARGINAL

    notes = plan.notes
    if plan.ranks > 1 and not has_hccl:
        notes += ("The ranks never used hccl, so each did the whole job.",)
    if len(plans) > 1:
        notes += (f"This is the fullest of {len(plans)} processes, each on cards of its own.",)
    return dataclasses.replace(
        plan,
        verdict=verdict,
        doubt=doubt,
        margin_bytes=margin,
        guesses=_guesses(plans),
        notes=notes,
    ), curves


def _guesses(plans: list[Plan]) -> tuple[Guess, ...]:
    """Those that decide a shape come first, since they can change the answer."""
    counts: Counter[Guess] = Counter()
    for guess in (guess for plan in plans for guess in plan.guesses):
        counts[dataclasses.replace(guess, count=0)] += guess.count
    totals = (dataclasses.replace(guess, count=count) for guess, count in counts.most_common())
    return tuple(sorted(totals, key=lambda guess: not guess.decides_shape))
