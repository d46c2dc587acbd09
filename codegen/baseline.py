"""The compatibility gate: op-plugin's `test_op_func_compatibility`.

The comparison is textual, as it is there, so that both give the same verdict on a change.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .errors import CodegenError, Problem
from .model import Entry, Functions, LeftOut
from .reader import read_text
from .versions import Version, parse_version

_PREFIX = "func: "


@dataclass(frozen=True)
class _Recorded:
    line: int
    schema: str


def check_baseline(functions: Functions, path: Path) -> None:
    """Raises a `CodegenError` that lists every break against the baseline at `path`."""
    baseline = _read_baseline(path, functions.torch_version)
    problems = []
    active: list[Entry | LeftOut] = [*functions.entries, *functions.left_out]
    for entry in sorted(active, key=lambda entry: entry.line):
        schema = str(entry.schema)
        if recorded := baseline.get(entry.name):
            messages = [
                f"'{entry.name}' breaks {path.name}:{recorded.line}: {reason}"
                for reason in _breaks(recorded.schema, schema)
            ]
        else:
            addition = json.dumps({_PREFIX + schema: {"version": ["all_version"]}})[1:-1]
            messages = [f"'{entry.name}' is new; add to {path.name}: {addition}"]
        problems += [Problem(str(functions.path), entry.line, message) for message in messages]
    names = {entry.name for entry in active}
    for name, recorded in baseline.items():
        if name not in names:
            message = f"'{name}' was removed: {functions.path.name} has no active entry for it"
            problems.append(Problem(str(path), recorded.line, message))
    if problems:
        raise CodegenError(*problems)


def _breaks(old: str, new: str) -> Iterator[str]:
    if "->" not in old:  # Two keys of op-plugin's own baseline are cut short.
        if not new.startswith(old):
            yield f"the schema no longer starts with `{old}`"
        return
    old_parameters, old_returns = _split(old)
    new_parameters, new_returns = _split(new)
    if old_returns != new_returns:
        yield f"the return changed from `{old_returns}` to `{new_returns}`"
    gone = [each for each in old_parameters if each not in new_parameters]
    for parameter in gone:
        yield f"the parameter `{parameter.strip() or '()'}` was removed, changed or moved"
    added = [each for each in _required(new_parameters) if each not in old_parameters]
    for parameter in added:
        yield f"the new parameter `{parameter.strip()}` has no default"
    if not gone and not added and _required(old_parameters) != _required(new_parameters):
        yield "the parameters without defaults changed order"


def _split(schema: str) -> tuple[list[str], str]:
    """The texts between the commas, spaces included, and the first return clause."""
    head, returns = schema.split("->")[:2]
    return head.strip().partition("(")[2][:-1].split(","), returns.strip()


def _required(parameters: list[str]) -> list[str]:
    return [parameter for parameter in parameters if "=" not in parameter]


def _read_baseline(path: Path, target: Version) -> dict[str, _Recorded]:
    """The schemas recorded for `target`, by name. The first of a name counts."""
    text = read_text(path)

    def mistake(line: int, message: str) -> CodegenError:
        return CodegenError(Problem(str(path), line, message))

    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise mistake(error.lineno, f"broken JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise mistake(1, "broken JSON: nested too deeply, or a number is too long") from None
    if not isinstance(document, dict):
        raise mistake(1, 'the baseline must be one object with "func: <schema>" keys')

    baseline: dict[str, _Recorded] = {}
    line, position = 1, 0
    for key, value in document.items():
        found = text.find(json.dumps(key, ensure_ascii=False), position)
        if found >= 0:
            line, position = line + text.count("\n", position, found), found
        if key.startswith("op_api:"):  # Python signatures, which another test of upstream checks.
            continue
        if not key.startswith(_PREFIX):
            raise mistake(line, f'a key must start with "{_PREFIX}" or "op_api: "')
        versions = value.get("version") if isinstance(value, dict) else None
        if not _is_version_list(versions):
            forms = '["all_version"], ["v2.1", "newest"] or ["v2.1", "v2.2"]'
            raise mistake(line, f'"version" must be a list such as {forms}')
        if _covers(value["version"], target):
            schema = key.removeprefix(_PREFIX)
            baseline.setdefault(schema.partition("(")[0], _Recorded(line, schema))
    return baseline


def _is_version_list(names: object) -> bool:
    if not isinstance(names, list) or not names or names[0] == "newest":
        return False
    return all(name in ("all_version", "newest") or parse_version(str(name)) for name in names)


def _covers(names: list[str], target: Version) -> bool:
    """Unlike in the yaml, two versions mean those two: only "newest" makes a range."""
    if "all_version" in names or str(target) in names:
        return True
    start = parse_version(names[names.index("newest") - 1]) if "newest" in names else None
    return start is not None and start <= target
