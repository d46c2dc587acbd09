"""Each mistake gets `file:line: message`, and nothing is written."""

import contextlib

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import codegen
from codegen import aten
from codegen.errors import Mistake
from codegen.schema import parse_schema

F = "f(Tensor x) -> Tensor"


def one_entry(section, func, *keys):
    lines = [f"{section}:", f"  - func: {func}", *(f"    {key}" for key in keys)]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("op_apii: all_version", "unknown key 'op_apii'; did you mean 'op_api'?"),
        ("op_api: v2.99", "unknown version 'v2.99'; expected all_version, v2.1 to v2.15"),
        ("op_api: all_versions", "unknown version 'all_versions'"),
        ("op_api: [v2.1, latest]", "unknown version 'latest'"),
        ("op_api: [v2.9, v2.2]", "the range [v2.9, v2.2] runs backwards"),
        ("op_api: [v2.1, v2.2, v2.3]", "'op_api' takes all_version, a range"),
        ("op_api:", "'op_api' takes all_version, a range"),
        ("acl_op: v2.1", "duplicate key 'acl_op' (first on line 3)"),
        ("device_check: nocheck", "unknown device_check 'nocheck'; did you mean 'NoCheck'?"),
        ("tags: pointwse", "unknown tag 'pointwse'; did you mean 'pointwise'?"),
        ("dispatch: {CUDA: f}", "'dispatch' takes CompositeExplicitAutograd and Autograd"),
        ("dispatch: f", "'dispatch' must be a mapping"),
        ("impl_name: 'g(); int h'", "'g(); int h' cannot be the name of a C++ function"),
        ("structured: maybe", "'structured' must be true or false"),
        ("gen_opapi: {exce: aclnnF}", "unknown gen_opapi key 'exce'; did you mean 'exec'?"),
        ("gen_opapi: {out: {sizes: x}}", "unknown output key 'sizes'; did you mean 'size'?"),
        ('"a\\nb\\e": 1', "unknown key 'a\\nb\\x1b'"),
    ],
)
def test_a_bad_key(refusal, key, message):
    error = refusal(one_entry("custom", F, "acl_op: all_version", key))
    assert error.startswith(f"f.yaml:4: {message}")
    assert "\n" not in error


@pytest.mark.parametrize(
    ("func", "message"),
    [
        ("f", "it must start with `name(`"),
        ("npu::f(Tensor x) -> Tensor", "it must start with `name(`"),
        ("f(Tensor x)", "expected `name(Type a, Type b) -> Returns`"),
        ("f(Tensor x,int y) -> Tensor", "put a space after the comma"),
        ("f(Tensor x) -> (Tensor)", "write it as `f(Tensor x) -> Tensor`"),
        ("f(Tensr x) -> Tensor", "unrecognized type Tensr"),
        ("f(Tensor x, int x) -> Tensor", "two arguments are named 'x'"),
        ("f(Tensor x;y) -> Tensor", "'x;y' is not a name"),
        ("f(Tensor in) -> Tensor", "'in' is a reserved word"),
        ("f(int[]? a=[1,2]) -> Tensor", "[1,2] is not a default for `int[]? a`"),
        ("f(int a=1, int b) -> Tensor", "`int b` follows a default"),
        ("f(int a=abort()) -> Tensor", "abort() is not a default for `int a`"),
        ("f(int a=9223372036854775808) -> Tensor", "is not a default for `int a`"),
        ('f(str a="x"+"y") -> Tensor', "is not a default for `str a`"),
        ("f(Tensor a=None) -> Tensor", "None is not a default for `Tensor a`"),
        ("f(DimVector a) -> Tensor", "the type DimVector is not supported"),
        ("f(bool[] a) -> Tensor", "'f' has no C++ signature"),
        ("f.default(Tensor x) -> Tensor", "torch reserves the overload name 'default'"),
        ("f_(Tensor self) -> Tensor", "must have a self argument with a mutable annotation"),
        ("delete(Tensor x) -> Tensor", "'delete' is a C++ keyword"),
        pytest.param(f"f(int{'?' * 5000} a) -> Tensor", "cannot parse", id="deep"),
        pytest.param(f"f(Tensor {'x' * 9000}) -> Tensor", "limit of 8192 characters", id="long"),
    ],
)
def test_a_bad_schema(refusal, func, message):
    error = refusal(one_entry("custom", func, "op_api: all_version"))
    assert error.startswith("f.yaml:2: ")
    assert message in error


@pytest.mark.parametrize(
    ("func", "message"),
    [
        ("to_paded_tensor(Tensor self) -> Tensor", "did you mean 'to_padded_tensor'?"),
        ("silu(Tensor self, int n) -> Tensor", "torch's schema is `silu(Tensor self) -> Tensor`"),
        ("silu(int self) -> Tensor", "takes 'self' as `int64_t`, not `const at::Tensor&`"),
        ("silu(Tensor self) -> int", "returns `int64_t`, not `at::Tensor`"),
        ("cat(Tensor[] tensors, int dim=0) -> Tensor", "add `structured_delegate: cat.out`"),
        (
            "resize_(Tensor(a!) self, SymInt[] size, *, MemoryFormat? f=None) -> Tensor(a!)",
            "add `use_const_ref_for_mutable_tensors: true`",
        ),
    ],
)
def test_an_official_entry_that_torch_does_not_have(refusal, func, message):
    error = refusal(one_entry("official", func, "op_api: all_version"))
    assert error.startswith("f.yaml:2: ")
    assert message in error


@pytest.mark.parametrize(
    ("yaml", "start"),
    [
        ("offical:\n", "1: unknown section 'offical'; did you mean 'official'?"),
        ("- func: f\n", "1: the file must be a mapping"),
        ("custom:\n  func: f\n", "1: the section 'custom' must be a list, but is a mapping"),
        ("custom:\n  - f\n", "2: an entry must be a mapping"),
        ("custom:\n  - op_api: all_version\n", "2: the entry has no 'func'"),
        ("custom:\n  - func:\n", "2: 'func' must be text, but is nothing"),
        ("all_version: [v2.1]\n", "1: 'all_version' does not list the target"),
        ("all_version: [2.13]\n", "1: '2.13' is not a version such as v2.13"),
        (one_entry("custom", F), "2: 'f' is active for no version"),
        (one_entry("official", F, "tags: core"), "3: 'tags' is only for entries of the 'custom'"),
        (one_entry("symint", F, "op_api: v2.1"), "2: the symint marker 'f' has no entry"),
    ],
)
def test_a_bad_structure(refusal, yaml, start):
    assert refusal(yaml).startswith(f"f.yaml:{start}")


def test_all_mistakes_come_at_once_in_line_order(refusal):
    error = refusal("""\
        custom:
          - {func: "f(Tensor x) -> Tensor", op_api: [v2.1, v2.5]}
          - {func: "g(Tensr x) -> Tensor", op_api: all_version}
          - {func: "f(Tensor y) -> Tensor", acl_op: [v2.5, newest]}
          - {func: "h(Tensor x) -> Tensor", op_api: all_version}
          - {func: "h.count(Tensor x) -> int", op_api: all_version}
          - {func: "k(SymInt x) -> Tensor", opapi: all_version}
        symint:
          - {func: "k(SymInt x) -> Tensor", op_api: all_version}
        """)
    assert error.splitlines() == [
        "f.yaml:3: cannot parse the schema of 'g': unrecognized type Tensr",
        "f.yaml:4: duplicate entry 'f': line 2 also covers v2.5",
        (
            "f.yaml:6: 'h.count' and 'h' (line 5) both declare op_api::h with the same parameters, "
            "but with different return types"
        ),
        "f.yaml:7: unknown key 'opapi'; did you mean 'op_api'?",
    ]


def test_a_flood_of_mistakes_is_cut_short(refusal):
    lines = refusal("custom:\n" + "  - oops\n" * 1000).splitlines()
    assert len(lines) == 51
    assert lines[-1] == "f.yaml:51: stopped after 50 mistakes"


TYPES = ["Tensor", "int", "SymInt", "float", "bool", "str", "Scalar", "ScalarType", "Layout"]
TYPES += ["MemoryFormat", "Device", "DeviceIndex", "SymBool", "Generator", "Storage", "Stream"]
DEFAULTS = ["None", "0", "-3", "1.", "1e-5", "-2.5e+3", "1e-999", "True", "[]", "[1,2]", "[0.5]"]
DEFAULTS += ["[True]", "'a\\'b'", '"\\q"', '"中"', "Mean", "[Mean]", "long", "float", "strided"]


def test_torch_parses_every_default_that_is_accepted():
    """torch parses custom schemas while the library loads, where an error would abort."""
    accepted = []
    for base in TYPES:
        for suffix in ["", "?", "[]", "[2]", "[]?", "[2]?", "?[]", "?[2]"]:
            for default in DEFAULTS:
                text = f"f({base}{suffix} a={default}) -> ()"
                with contextlib.suppress(Mistake):
                    accepted.append(str(parse_schema(text, 1)))
    assert len(accepted) > 100
    refused = []
    for text in accepted:
        try:
            torch._C.parse_schema(text)
        except (RuntimeError, IndexError, ValueError):
            refused.append(text)
    assert refused == []


def test_every_schema_of_torch_is_accepted():
    for operator in aten.operators().values():
        assert parse_schema(str(operator.func), 1) == operator.func


@settings(
    max_examples=300,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(data=st.data())
def test_a_damaged_file_is_refused_or_holds_valid_schemas(write_yaml, sample_yaml, data):
    text = sample_yaml.read_text()
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 8))
    damage = data.draw(st.text("-:,.=?!*&[]{}()'\"\\#>| \n\ta1", max_size=3))
    entries, problems = (), ()
    try:
        entries = codegen.load(write_yaml((text[:start] + damage + text[end:]).encode())).entries
    except codegen.CodegenError as error:
        problems = error.problems
    assert all(problem.line for problem in problems)
    for entry in entries:
        if entry.section == "custom":
            torch._C.parse_schema(str(entry.schema))
