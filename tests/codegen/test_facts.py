"""The tables of facts are checked as they are read, and name only what ATen has."""

import shutil

import pytest
import torch

from codegen import CodegenError
from codegen.facts import YAML_DIR, load_facts


@pytest.mark.parametrize(
    ("table", "old", "new", "message"),
    [
        ("chips", "saturates: true", "saturated: true", "910A: 'saturated' is not one of"),
        ("chips", "padding: 0", "padding: none", "950: padding is missing, or has the wrong type"),
        ("chips", "l2_mib: 32, ", "", "Ascend910A: l2_mib is missing"),
        ("chips", "family: 310B", "family: 310C", "Ascend310B: '310C' is not one of"),
        ("chips", "default: Ascend910B2", "default: A2", "default: 'A2' is not one of"),
        ("chips", "\nchips:", "\nchips: [", "line"),
        ("aten_support", "[uint8,", "[uint9,", "__ilshift__: 'uint9' is not one of"),
        ("aten_support", "    A2: [", "    A3: [", "__ilshift__: 'A3' is not one of"),
        ("aten_support", "  source:", "  origin:", "__ilshift__: 'origin' is not one of"),
        ("aten_support", "[Scalar_out,", "[Scalar,", "Scalar is under both kernel and delegate"),
        ("operator_support", '[A2, A3, "950"]', "[A2, 950]", "npu::assemble: 950 is not one of"),
        ("autocast", "\nfp32: [", "\nfp32: [mm, ", "mm is under both lower_precision_fp and fp32"),
    ],
)
def test_a_mistake_names_its_file_and_row(tmp_path, table, old, new, message):
    shutil.copytree(YAML_DIR, tmp_path, dirs_exist_ok=True)
    path = tmp_path / f"{table}.yaml"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(CodegenError, match=f"{table}.yaml: .*{message}"):
        load_facts(tmp_path)


def test_every_trait_is_of_an_operator_and_an_argument_that_exist():
    for each in load_facts().traits:
        name, _, overload = each.operator.partition(".")
        namespace, _, name = name.rpartition("::")
        packet = getattr(getattr(torch.ops, namespace or "aten"), name)
        schemas = [
            getattr(packet, x)._schema for x in ([overload] if overload else packet.overloads())
        ]
        names = {value.name for schema in schemas for value in (*schema.arguments, *schema.returns)}
        names |= set(load_facts().families) if each.trait.startswith("int32_indices") else set()
        names |= set(dir(torch._C._functions)) if each.trait == "has_own_backward" else set()
        assert not each.argument or each.argument in names, each
