"""Versions, kernel names, signatures and dispatch keys."""

import dataclasses

import pytest

import codegen

VERSIONS = ["v2.1", "v2.2", "v2.9", "v2.10", "v2.13"]


@pytest.fixture
def entry(write_yaml):
    def load(section, func, *keys, symint=False):
        lines = [f"  - func: {func}", "    op_api: all_version"]
        yaml = [f"{section}:", *lines, *(f"    {key}" for key in keys)]
        yaml += ["symint:", *lines] if symint else []
        (only,) = codegen.load(write_yaml("\n".join(yaml))).entries
        return only

    return load


def routes(entry):
    return {each.dispatch_key: str(each.kernel) for each in entry.registrations}


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("all_version", VERSIONS),
        ("[v2.9, newest]", ["v2.9", "v2.10", "v2.13"]),
        ("[v2.2, v2.10]", ["v2.2", "v2.9", "v2.10"]),
        ("v2.10", ["v2.10"]),
        ("v2.1, v2.9", ["v2.1", "v2.9"]),
    ],
)
def test_version_forms(write_yaml, form, expected):
    path = write_yaml(f"""\
        all_version: [{", ".join(VERSIONS)}]
        custom:
          - func: f(Tensor x) -> Tensor
            op_api: {form}
            dvm: all_version
            exposed: all_version
        """)
    assert [version for version in VERSIONS if codegen.load(path, version).entries] == expected


@pytest.mark.parametrize("spelling", ["2.10", "v2.10", "2.10.1", "2.10.0+cpu", "2.10.0a0+git1"])
def test_spellings_of_the_target(write_yaml, spelling):
    assert codegen.load(write_yaml(""), spelling).torch_version == (2, 10)


def test_a_name_recurs_for_other_versions(write_yaml):
    path = write_yaml("""\
        custom:
          - func: f(Tensor x) -> Tensor
            op_api: [v2.1, v2.6]
          - func: f(Tensor x, int y=0) -> Tensor
            op_api: [v2.7, newest]
        """)
    assert [entry.line for entry in codegen.load(path, "2.6").entries] == [2]
    assert [entry.line for entry in codegen.load(path, "2.7").entries] == [4]


def test_records_are_frozen_and_know_their_place(sample_yaml):
    entries = codegen.load(sample_yaml, "2.13").entries
    assert [(each.section, each.line, each.name, each.exposed) for each in entries[-3:]] == [
        ("custom", 32, "tile.out", True),
        ("custom", 37, "noise", False),
        ("quant", 46, "int_repr", False),
    ]
    with pytest.raises(dataclasses.FrozenInstanceError):
        entries[0].line = 0


@pytest.mark.parametrize(
    ("func", "symint", "name", "size_type"),
    [
        ("f.dims(Tensor x, SymInt[] n) -> Tensor", False, "f", "at::IntArrayRef"),
        ("f.dims(Tensor x, SymInt[] n) -> Tensor", True, "f_symint", "c10::SymIntArrayRef"),
        ("f_(Tensor(a!) self, SymInt n) -> Tensor(a!)", False, "f_", "int64_t"),
        ("f_(Tensor(a!) self, SymInt n) -> Tensor(a!)", True, "f__symint", "c10::SymInt"),
        ("f.y(Tensor x, int n, *, Tensor(a!) y) -> Tensor(a!)", True, "f_out_symint", "int64_t"),
    ],
)
def test_kernel_names_and_the_symint_rule(entry, func, symint, name, size_type):
    (kernel,) = entry("custom", func, symint=symint).kernels
    assert (kernel.name, kernel.signature.types[1]) == (name, size_type)


def test_a_marker_applies_only_to_its_own_versions(write_yaml):
    path = write_yaml("""\
        custom:
          - {func: "f(SymInt n) -> Tensor", op_api: all_version}
        symint:
          - {func: "f(SymInt n) -> Tensor", op_api: [v2.7, newest]}
        """)
    assert codegen.load(path, "2.6").entries[0].kernels[0].name == "f"
    assert codegen.load(path, "2.7").entries[0].kernels[0].name == "f_symint"


def test_the_yaml_shapes_the_kernel_and_torch_the_wrapper(entry):
    tril = entry("official", "tril(Tensor input, int k=0) -> Tensor")
    assert [(each.type, each.name) for each in tril.dispatcher.parameters] == [
        ("const at::Tensor&", "self"),
        ("c10::SymInt", "diagonal"),
    ]
    assert [(each.type, each.name) for each in tril.kernels[0].signature.parameters] == [
        ("const at::Tensor&", "input"),
        ("int64_t", "k"),
    ]


def test_const_references_for_mutable_tensors(entry):
    func = "f_(Tensor(a!) self) -> Tensor(a!)"
    assert entry("custom", func).kernels[0].signature.types == ("at::Tensor&",)
    const = entry("custom", func, "use_const_ref_for_mutable_tensors: True")
    assert const.kernels[0].signature.types == ("const at::Tensor&",)


def test_an_implicit_composite_is_registered_for_autograd_too(entry):
    matmul = entry("official", "matmul(Tensor self, Tensor other) -> Tensor")
    assert list(routes(matmul)) == ["PrivateUse1", "AutogradPrivateUse1"]
    assert list(routes(entry("official", "isfinite(Tensor self) -> Tensor"))) == ["PrivateUse1"]


def test_dispatch_adds_keys_and_may_name_another_kernel(entry):
    table = "dispatch: {AutogradPrivateUse1: f_autograd, CompositeExplicitAutograd: f}"
    assert routes(entry("custom", "f(Tensor x, SymInt n) -> Tensor", table, symint=True)) == {
        "PrivateUse1": "op_api::f_symint",
        "AutogradPrivateUse1": "op_api::f_autograd",
        "CompositeExplicitAutograd": "op_api::f_symint",
    }


def test_impl_name_replaces_the_kernel_name(entry):
    renamed = entry("custom", "f(Tensor x) -> Tensor", "impl_name: g")
    assert routes(renamed) == {"PrivateUse1": "op_api::g"}


def test_two_entries_can_share_a_kernel(generated):
    files = generated("""\
        official:
          - {func: "silu(Tensor self) -> Tensor", op_api: all_version}
        autograd:
          - {func: "silu(Tensor self) -> Tensor", op_api: all_version}
        """)
    assert files["OpApiInterface.h"].count("at::Tensor silu(") == 1
    assert files["RegisterNPU.cpp"].count("op_api::silu(") == 1
    assert files["RegisterNPU.cpp"].count('m.impl("silu"') == 2


def test_the_nested_file_needs_the_entry_for_to_padded_tensor(generated):
    nested = generated("official:\ntocpu: [ignored]\n")["NestedTensorRegister.cpp"]
    assert "to_padded_tensor" not in nested
    assert nested.count("m.impl(") == 3
