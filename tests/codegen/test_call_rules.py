"""The call rules are checked as they are read, and name only what ATen has."""

import pytest
import torch

from codegen import CodegenError
from codegen.call_rules import load_call_rules
from codegen.conditions import parse_condition
from codegen.facts import YAML_DIR, load_facts


@pytest.fixture(scope="module")
def facts():
    return load_facts()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  with_jit: also", "  jit: also", "cast_of_float8: 'jit' is not one of"),
        ("  with_jit: also", "  with_jit: always", "'always' is not one of"),
        ("[copy_.default]", "copy_.default", "operators has the wrong type"),
        ("[copy_.default]", "[lstm]", "'lstm' has no kernel on a chip"),
        ("[910A, 310P, 310B, A2, A3]", "[ideal]", "'ideal' is not one of"),
        ("[float8_e4m3fn, ", "[float8, ", "'float8' is not one of"),
        ("  refusal: a cast", "  ai_cpu: slow\n  refusal: a cast", "exactly one of"),
        ("  refusal: a cast", "  ai_cpu: a cast", "accepted goes with a refusal"),
        ("when: eps <= 0", "of: [input]", "of needs dtypes"),
        ("when: eps <= 0", "when: eps <=", "group_norm_epsilon: 'eps <=' is no expression"),
        ("when: eps <= 0", "when: eps + 1 <= 0", r"cannot hold 'eps \+ 1'"),
        ("[cat, stack, ", "[eye, ", "eye has no row of dtypes for A2"),
    ],
)
def test_a_mistake_names_its_file_and_entry(tmp_path, facts, old, new, message):
    text = (YAML_DIR / "call_rules.yaml").read_text()
    (tmp_path / "call_rules.yaml").write_text(text.replace(old, new, 1))
    with pytest.raises(CodegenError, match=f"call_rules.yaml: .*{message}"):
        load_call_rules(facts, tmp_path)


def test_a_condition_keeps_its_precedence_and_reads_each_argument_by_its_place():
    condition = parse_condition('a or not b > -1 and c != "x" or f(a) in [bool]', leading=["c"])
    assert condition.arguments == ("c", "a", "b")
    assert condition.cpp.replace("conditions::", "").replace("arguments", "") == (
        '(as_flag([1]) || (!(as_number([2]) > -1) && (as_text([0]) != "x"))'
        " || ((f([1]) == c10::kBool)))"
    )


def test_every_rule_is_of_an_overload_and_arguments_that_exist(facts):
    for rule in load_call_rules(facts):
        name, _, overload = rule.overload.partition(".")
        schema = getattr(getattr(torch.ops.aten, name), overload or "default")._schema
        named = rule.condition.arguments if rule.condition else rule.of
        assert set(named) <= {argument.name for argument in schema.arguments}, rule
