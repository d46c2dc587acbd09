"""The compatibility gate."""

import json
from pathlib import Path

import pytest

import codegen
from codegen.baseline import check_baseline

OLD = "f(Tensor x, Tensor y, int a=1, int b=2) -> Tensor"


@pytest.fixture
def breaks(write_yaml):
    """The gate's lines for custom schemas against `{schema: versions}`, or a baseline's text."""

    def check(schemas, baseline, torch_version="2.13"):
        entries = "".join(f"  - func: {each}\n    op_api: all_version\n" for each in schemas)
        functions = codegen.load(write_yaml(f"custom:\n{entries}"), torch_version)
        if isinstance(baseline, dict):
            lines = [json.dumps({f"func: {k}": {"version": v}})[1:-1] for k, v in baseline.items()]
            baseline = "{\n" + ",\n".join(lines) + "\n}"
        Path("b.json").write_text(baseline)
        try:
            check_baseline(functions, Path("b.json"))
        except codegen.CodegenError as error:
            return str(error).splitlines()
        return []

    return check


def test_the_schemas_of_this_project_keep_to_its_baseline():
    baseline = codegen.DEFAULT_YAML.with_name("schema_baseline.json")
    check_baseline(codegen.load(codegen.DEFAULT_YAML), baseline)


@pytest.mark.parametrize(
    "new",
    [
        OLD,
        "f(Tensor x, Tensor y, int a=1, int b=2, int c=3) -> Tensor",
        "f(Tensor x, Tensor y, int c=3, int a=1, int b=2) -> Tensor",
        "f(Tensor x, Tensor y, int b=2, int a=1) -> Tensor",
    ],
)
def test_compatible_changes(breaks, new):
    assert breaks([new], {OLD: ["all_version"]}) == []


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("-> Tensor", "-> int", "the return changed from `Tensor` to `int`"),
        (", int b=2", "", "the parameter `int b=2` was removed, changed or moved"),
        ("int b", "int c", "the parameter `int b=2` was removed, changed or moved"),
        ("int b", "float b", "the parameter `int b=2` was removed, changed or moved"),
        ("b=2", "b=3", "the parameter `int b=2` was removed, changed or moved"),
        ("Tensor y", "Tensor y, Tensor z", "the new parameter `Tensor z` has no default"),
        ("int b", "*, int b", "the new parameter `*` has no default"),
    ],
)
def test_breaking_changes(breaks, before, after, reason):
    lines = breaks([OLD.replace(before, after)], {OLD: ["all_version"]})
    assert lines == [f"f.yaml:2: 'f' breaks b.json:2: {reason}"]


def test_all_breaks_come_at_once(breaks):
    baseline = {"gone() -> ()": ["all_version"], "f(int a, int b, int c) -> ()": ["all_version"]}
    assert breaks(["f(int a, int c, int b) -> int", "new_op() -> ()"], baseline) == [
        "f.yaml:2: 'f' breaks b.json:3: the return changed from `()` to `int`",
        "f.yaml:2: 'f' breaks b.json:3: the parameters without defaults changed order",
        (
            "f.yaml:4: 'new_op' is new; add to b.json: "
            '"func: new_op() -> ()": {"version": ["all_version"]}'
        ),
        "b.json:2: 'gone' was removed: f.yaml has no active entry for it",
    ]


@pytest.mark.parametrize(
    ("versions", "covered"),
    [
        (["v2.9", "newest"], ["2.9", "2.10", "2.13"]),
        (["v2.1", "v2.10"], ["2.1", "2.10"]),
        (["v2.1", "v2.10", "newest"], ["2.1", "2.10", "2.13"]),
    ],
)
def test_only_newest_makes_a_range(breaks, versions, covered):
    targets = ["2.1", "2.9", "2.10", "2.13"]
    assert [each for each in targets if not breaks([OLD], {OLD: versions}, each)] == covered


def test_the_first_key_of_a_name_counts(breaks):
    assert breaks([OLD], {OLD: ["all_version"], "f() -> ()": ["all_version"]}) == []


@pytest.mark.parametrize("key", [OLD[:14], f"{OLD} -> int", OLD.replace(" ->", "->")])
def test_the_malformed_keys_of_upstream_still_guard(breaks, key):
    assert breaks([OLD], {key: ["all_version"]}) == []
    assert breaks([OLD.replace("Tensor x", "int x")], {key: ["all_version"]}) != []


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ('{\n"func: f": }', "2: broken JSON"),
        pytest.param("[" * 100_000, "1: broken JSON: nested too deeply", id="deep"),
        ("[]", "1: the baseline must be one object"),
        ('{\n"f()": {}}', '2: a key must start with "func: "'),
        ('{\n"func: f()": []}', '2: "version" must be a list'),
        ('{\n"func: f()": {"version": ["2.1"]}}', '2: "version" must be a list'),
    ],
)
def test_a_broken_baseline(breaks, text, start):
    (line,) = breaks([OLD], text)
    assert line.startswith(f"b.json:{start}")
