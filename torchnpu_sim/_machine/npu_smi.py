"""The program behind `bin/npu-smi`. It imports neither torch nor the package, to answer quickly.

It must not learn `info -m` or `info -t topo`: with their answers, vllm-ascend goes on to stop
irqbalance and to move the host's interrupts.
"""

import os
import sys
from typing import NamedTuple

CARDS_VARIABLE = "_TORCHNPU_SIM_CARDS"

# From 25.3 on, verl shares device memory between processes, which is not simulated.
_DRIVER_RELEASE = "25.2.0"

_COLUMN_WIDTHS = (25, 13, 52)


class Cards(NamedTuple):
    """The machine's cards, which are all alike and have one chip each."""

    chip: str
    number: int
    memory_mib: int

    def to_text(self) -> str:
        return " ".join(map(str, self))

    @classmethod
    def from_text(cls, text: str) -> "Cards":
        chip, number, memory_mib = text.split()
        return cls(chip, int(number), int(memory_mib))


def answer(arguments: list[str], cards: Cards) -> str:
    """Raises ValueError for a query that is not simulated, or that names a missing card or chip."""
    if arguments == ["info"]:
        return _overview(cards)
    options = dict(zip(arguments[1::2], arguments[2::2], strict=False))
    is_well_formed = arguments[:1] == ["info"] and len(arguments) == 1 + 2 * len(options)
    if is_well_formed and options.get("-t") == "board" and options.keys() <= {"-t", "-i", "-c"}:
        return _board(cards, options.get("-i", "0"), options.get("-c"))
    raise ValueError(
        f"{' '.join(['npu-smi', *arguments])!r} is not simulated. The only queries are "
        "'npu-smi info' and 'npu-smi info -t board [-i CARD] [-c 0]'"
    )


def _overview(cards: Cards) -> str:
    """No memory counts as used, since each process has the whole of a card to itself."""
    name = _names(cards.chip)["Chip Name"]
    lines = [
        _rule("-"),
        _banner(f"npu-smi {_DRIVER_RELEASE:<24} Version: {_DRIVER_RELEASE}"),
        _banner("Simulated by torchnpu_sim. Load, used memory and processes are not tracked."),
        _rule("-"),
        _row("NPU   Name", "Health", "Power(W)    Temp(C)           Hugepages-Usage(page)"),
        _row("Chip", "Bus-Id", "AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)"),
        _rule("="),
    ]
    for card in range(cards.number):
        lines += [
            _row(f"{card:<6}{name}", "OK", "NA          NA                0    / 0"),
            _row("0", "NA", f"0           0    / 0          0    / {cards.memory_mib}"),
            _rule("="),
        ]
    return "\n".join(lines)


def _rule(stroke: str) -> str:
    return "+" + "+".join(stroke * (width + 2) for width in _COLUMN_WIDTHS) + "+"


def _row(*cells: str) -> str:
    return "| " + " | ".join(map(str.ljust, cells, _COLUMN_WIDTHS)) + " |"


def _banner(text: str) -> str:
    return f"| {text}".ljust(len(_rule("-")) - 1) + "|"


def _board(cards: Cards, card: str, chip: str | None) -> str:
    if card not in map(str, range(cards.number)):
        raise ValueError(f"there is no card {card!r}: the last one is {cards.number - 1}")
    if chip not in (None, "0"):
        raise ValueError(f"there is no chip {chip!r}: a simulated card has only chip 0")
    fields = {"NPU ID": card}
    if chip is not None:
        fields |= {"Chip ID": chip, **_names(cards.chip)}
    else:
        if cards.chip.startswith("Ascend950"):  # the others name their chip only with -c
            fields |= _names(cards.chip)
        fields |= {"Software Version": _DRIVER_RELEASE, "Chip Count": "1"}
    fields["Product Name"] = "Simulated by torchnpu_sim"
    return "\n".join(f"\t{key:<31}: {value}" for key, value in fields.items())


def _names(chip: str) -> dict[str, str]:
    """The two fields over which the real tool spreads a name: Ascend|910B2, Ascend910|9391."""
    series, _, model = chip.partition("_")
    if model:
        return {"NPU Name": model, "Chip Name": series}
    return {"Chip Type": "Ascend", "Chip Name": chip.removeprefix("Ascend")}


if __name__ == "__main__":
    try:
        print(answer(sys.argv[1:], Cards.from_text(os.environ[CARDS_VARIABLE])))
    except ValueError as error:
        sys.exit(f"npu-smi, simulated by torchnpu_sim: {error}.")  # parsers get an empty stdout
