"""The method that all benchmarks share; docs/internals/performance.md describes it."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence

ROUND_SECONDS = 0.02


def medians(calls: Mapping[str, Callable[[], object]], rounds: int = 15) -> dict[str, float]:
    """Median seconds per call. The calls take turns, so that drift affects them all alike."""
    repeats = {}
    for name, call in calls.items():
        call()
        repeats[name] = max(1, round(ROUND_SECONDS / _seconds_per_call(call, 2)))
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            samples[name].append(_seconds_per_call(call, repeats[name]))
    return {name: statistics.median(values) for name, values in samples.items()}


def _seconds_per_call(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.2f} us" if seconds < 1e-4 else f"{seconds * 1e3:.3f} ms"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for row in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
