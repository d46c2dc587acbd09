"""The answer of a plan in words. It is safe to print, whatever the plan's strings hold."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from . import Finding
from .outline import short_path
from .plan import DOES_NOT_FIT, MARGINAL, ROLES, FileChange, Guess, Line, Plan, Work
from .wording import escaped, format_size, printable, spelling

PART_NAMES = {
    **{role: role.replace("_", " ") for role in ROLES},
    "fragmentation": "fragmentation",
    "context": "the process's context",
    "hccl": "hccl's buffers",
}
_ROWS_ON_A_SCREEN = 4


def headline(plan: Plan) -> str:
    start = f"torchnpu_sim plan: {plan.verdict or 'no verdict'}"
    if plan.verdict is None:
        return printable(f"{start}, since {plan.doubt}.")
    who = f"Each of {plan.ranks} ranks" if plan.ranks > 1 else "It"
    needs = f"needs {'at least ' if plan.doubt else ''}{format_size(plan.needed_bytes)}"
    return printable(
        f"{start}. {who} {needs}, and {plan.chip} has {format_size(plan.total_bytes)}."
    )


def plan_lines(plan: Plan, brief: bool) -> Iterator[str]:
    most = _ROWS_ON_A_SCREEN if brief else None
    yield headline(plan)
    yield from map(printable, _reasons(plan))
    if plan.parts:
        yield f"At the peak{' so far' if plan.doubt else ''}:"
        for part, size in plan.parts.items():
            if size:
                yield f"  {format_size(size):>11}  {_part_name(part)}"
        yield "Lines that hold the most:"
        for each in plan.holders[:most]:
            yield f"  {format_size(each.bytes):>11}  {_part_name(each.part)}, {_where(each.at)}"
        yield printable(_work(plan))
    yield from _listing("Lines that read guessed values", list(map(_guess, plan.guesses)), most)
    files = _changes_by_folder(plan.files_left_out) if brief else map(_change, plan.files_left_out)
    yield from _listing("Saves and other changes of files, all left out", list(files), most)
    yield from map(printable, plan.notes)


def _reasons(plan: Plan) -> Iterator[str]:
    if plan.verdict == MARGINAL:
        margin = format_size(plan.margin_bytes)
        yield f"That leaves less than {margin} for what is not modelled, such as workspaces."
    if (shortage := plan.shortage) is not None:
        when = f" in step {shortage.step}" if shortage.step <= len(plan.steps) else ""
        size = shortage.asked_bytes
        asked = format_size(size) if size else "a context or hccl's buffers"
        yield (
            f"It runs out{when}, asking for {asked}"
            f" with {format_size(shortage.allocated_bytes)} allocated and "
            f"{format_size(shortage.reserved_bytes)} reserved."
        )
        if plan.needed_bytes <= plan.total_bytes:
            yield "The limit is the fraction of the memory that the process has set for itself."
    if plan.verdict == DOES_NOT_FIT and plan.doubt:
        yield f"It may need more, since {plan.doubt}."


def _work(plan: Plan) -> str:
    if not plan.steps:
        return f"No optimizer step; the whole run: {_amounts(plan.whole_run)}"
    ending = "stopped there" if plan.stopped else "the last"
    setup = ", with all before it" if len(plan.steps) == 1 else ""
    return f"Step {len(plan.steps)} ({ending}{setup}): {_amounts(plan.steps[-1])}"


def _amounts(work: Work) -> str:
    power = min((len(str(work.flops)) - 1) // 3, 6)
    flops = f"{work.flops / 1000**power:.{2 if power else 0}f} {' kMGTPE'[power].strip()}FLOP"
    volumes = (f"{name} of {format_size(size)}" for name, size in work.collective_bytes.items())
    return ", ".join([flops, f"{work.launches:,} launches", *volumes])


def _listing(title: str, rows: list[str], most: int | None) -> Iterator[str]:
    if rows:
        yield f"{title}:"
        yield from (f"  {row}" for row in rows[:most])
    if most is not None and len(rows) > most:
        yield f"  and {len(rows) - most} more, which --all lists"


def _part_name(part: str) -> str:
    return PART_NAMES.get(part) or printable(part)


def _where(at: Line) -> str:
    notes = []
    if at.user_file not in (None, at.file):
        notes.append(f"from {escaped(short_path(at.user_file or ''))}:{at.user_line}")
    if at.autograd_node:
        notes.append(f"in {printable(at.autograd_node)}")
    return f"{escaped(short_path(at.file))}:{at.line}" + (f" ({', '.join(notes)})" if notes else "")


def _guess(guess: Guess) -> str:
    op = printable(spelling(Finding("synchronization", guess.op, "", "", 0, 0)))
    effect = ", which decides a shape" if guess.decides_shape else ""
    return f"{guess.count}x {_where(guess.at)}  {op}{effect}"


def _change(change: FileChange) -> str:
    size = f" ({format_size(change.bytes)})" if change.change != "remove" else ""
    return f"{printable(change.change)} {escaped(short_path(change.path))}{size}"


def _changes_by_folder(changes: Sequence[FileChange]) -> Iterator[str]:
    """The largest first."""
    groups = defaultdict(list)
    for each in changes:
        groups[each.change, os.path.dirname(each.path)].append(each)
    sizes = {key: sum(each.bytes for each in group) for key, group in groups.items()}
    for (change, folder), group in sorted(groups.items(), key=lambda item: -sizes[item[0]]):
        if len(group) <= 2:
            yield from map(_change, group)
        else:
            files = f"{len(group)} files in {short_path(folder + os.sep) or './'}"
            yield _change(FileChange(files, change, sizes[change, folder]))
