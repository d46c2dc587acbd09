"""Mistakes in the generator's input, each tied to a file and a line."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

MAX_PROBLEMS = 50


@dataclass(frozen=True)
class Problem:
    path: str
    line: int | None
    message: str

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        text = f"{place}: {self.message}"
        # Messages quote the input, which must not break the line or drive the terminal.
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class CodegenError(Exception):
    """One or more problems. `str()` gives a `file:line: message` line for each."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Mistake(Exception):
    """A problem raised by code that knows its line but not its file. `Report` completes it."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(line, message)
        self.line = line
        self.message = message


class TorchMismatch(Mistake):
    """An entry that the installed torch cannot take, though another version of torch might."""


class Report:
    """Gathers the mistakes of one file, so that a single run shows them all."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._problems: list[Problem] = []

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Records a `Mistake` raised in the block and carries on after the block."""
        try:
            yield
        except Mistake as mistake:
            self._problems.append(Problem(self._path, mistake.line, mistake.message))
            if len(self._problems) == MAX_PROBLEMS:
                last = Problem(self._path, mistake.line, f"stopped after {MAX_PROBLEMS} mistakes")
                raise CodegenError(*self._in_order(), last) from None

    def raise_if_any(self) -> None:
        if self._problems:
            raise CodegenError(*self._in_order())

    def _in_order(self) -> list[Problem]:
        return sorted(self._problems, key=lambda problem: problem.line or 0)


def foreign_character_hint(text: str) -> str:
    """Names the first character outside ASCII: a pasted one can look like a space or a colon."""
    for character in text:
        if not character.isascii():
            return f" (note U+{ord(character):04X} {unicodedata.name(character, 'unnamed')})"
    return ""


def unknown(kind: str, word: str, choices: Iterable[str]) -> str:
    """The message for a misspelt word: the nearest choice, or else all of a few choices."""
    word = word[:100]
    choices = list(choices)
    message = f"unknown {kind} '{word}'"
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f"{message}; did you mean '{nearest[0]}'?"
    return f"{message}; expected one of {', '.join(choices)}" if len(choices) <= 25 else message
