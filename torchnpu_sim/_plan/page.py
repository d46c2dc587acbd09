"""The page of `--html`: memory over time. It is one file, with no script and no link."""

import dataclasses
import html
import itertools
import math
from collections.abc import Iterator, Sequence

from .._report import Report
from .._report.plan import Plan
from .._report.plan_text import PART_NAMES, plan_lines
from .._report.text import to_text
from .._report.wording import format_size
from .memory import Curves

_WIDTH, _HEIGHT = 1000, 430
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 990, 24, 400
# From the bottom up. They are Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = {
    "parameters": "#0072b2",
    "optimizer_state": "#009e73",
    "communication": "#cc79a7",
    "gradients": "#e69f00",
    "activations": "#56b4e9",
    "optimizer_temporaries": "#f0e442",
}
_OUTSIDE, _CACHE = "#777777", "#e2e2e2"
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em;
       color: #222; background: #fff }
h1 { font-size: 1.1em }
svg { width: 100%; font-size: 13px }
text { paint-order: stroke; stroke: #fff; stroke-width: 3px }
ul { display: flex; flex-wrap: wrap; gap: .3em 1.5em; padding: 0; list-style: none }
i { display: inline-block; width: .9em; height: .9em; margin-right: .4em; vertical-align: -.1em }
pre { font-size: 13px; white-space: pre-wrap; overflow-wrap: anywhere; background: #f6f6f6;
      padding: 1em }
"""


def to_page(report: Report, curves: Curves | None) -> str:
    assert report.plan is not None
    title, *answer = map(html.escape, plan_lines(report.plan, brief=False))
    findings = html.escape(to_text(dataclasses.replace(report, plan=None)))
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
            *(_Chart(report.plan, curves).lines() if curves is not None else ()),
            *(["<pre>", *answer, "</pre>"] if answer else ()),
            f"<pre>{findings}</pre></html>\n",
        ]
    )


class _Chart:
    def __init__(self, plan: Plan, curves: Curves) -> None:
        self._plan, self._curves = plan, curves
        self._outside = plan.parts["context"] + plan.parts["hccl"]
        highest = max(plan.needed_bytes, max(curves.reserved) + self._outside)
        # A small job on a large card would be a flat line.
        self._shows_card = plan.total_bytes <= 4 * highest
        self._top = 1.06 * max(highest, plan.total_bytes if self._shows_card else 0)

    def lines(self) -> Iterator[str]:
        yield f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Memory over time">'
        yield from self._areas()
        yield from self._axes()
        yield from self._marks()
        yield "</svg><ul>"
        legend = [("context and hccl", _OUTSIDE)]
        legend += [(PART_NAMES[role], colour) for role, colour in _COLOURS.items()]
        for name, colour in [*legend, ("reserved but free", _CACHE)]:
            yield f'<li><i style="background:{colour}"></i>{name}</li>'
        yield "</ul><p>Time counts allocations and frees, not seconds.</p>"

    def _x(self, time: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * time / max(self._curves.times[-1], time, 1), 1)

    def _y(self, size: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * size / self._top, 1)

    def _areas(self) -> Iterator[str]:
        """Each reaches down to the axis, so the highest is drawn first."""
        curves = self._curves
        layers = [[self._outside] * len(curves.times), *(curves.parts[role] for role in _COLOURS)]
        tops = itertools.accumulate(layers, lambda a, b: list(map(sum, zip(a, b, strict=True))))
        yield self._area([self._outside + size for size in curves.reserved], _CACHE)
        yield from reversed(list(map(self._area, tops, [_OUTSIDE, *_COLOURS.values()])))

    def _area(self, sizes: Sequence[int], colour: str) -> str:
        points = zip(map(self._x, self._curves.times), map(self._y, sizes), strict=True)
        path = "".join(f"H{x}V{y}" for x, y in points)
        return f'<path fill="{colour}" d="M{_LEFT} {_BOTTOM}{path}H{_RIGHT}V{_BOTTOM}Z"/>'

    def _axes(self) -> Iterator[str]:
        spacing = 1 << math.ceil(math.log2(self._top / 8))
        for size in range(0, int(self._top), spacing):
            yield _line(_LEFT, self._y(size), _RIGHT, self._y(size), "#0002")
            label = format_size(size).replace(".00", "") if size else "0"
            yield _text(_LEFT - 6, self._y(size) + 4, label, "end")
        ends = [_LEFT, *map(self._x, self._curves.step_ends)]
        for number, (start, end) in enumerate(itertools.pairwise(ends), 1):
            yield _line(end, _TOP, end, _BOTTOM + 8, "#0006")
            if end - start > 50:
                yield _text((start + end) / 2, _BOTTOM + 20, f"step {number}", "middle")

    def _marks(self) -> Iterator[str]:
        plan = self._plan
        if self._shows_card:
            y = self._y(plan.total_bytes)
            yield _line(_LEFT, y, _RIGHT, y, "#d55e00", width=2)
            yield _text(_LEFT + 6, y - 6, f"{plan.chip} has {format_size(plan.total_bytes)}")
        x, y = self._x(self._curves.peak_time), self._y(plan.needed_bytes)
        yield f'<circle cx="{x}" cy="{y}" r="4" fill="#222"/>'
        label = f"needs {format_size(plan.needed_bytes)}"
        yield _text(x - 8, y - 6, label, "end") if x > _WIDTH / 3 else _text(x + 8, y + 14, label)


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(text)}</text>'
