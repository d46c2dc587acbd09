"""Look-ups of the names that only the real torch_npu has. These are ones that few would miss."""

import contextlib
import importlib
import importlib.util
import inspect
import io
import pickle
import pkgutil
import sys

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import torchnpu_sim
from support import found, isolated
from support.launcher import launch, stand_in
from torchnpu_sim._cli._run import SITE
from torchnpu_sim._names import real

OPERATOR = "npu_yolo_boxes_encode"


def places():
    return [(each.op, each.count, each.file, each.line) for each in torchnpu_sim.report().findings]


@pytest.mark.parametrize(
    "full_name",
    [
        f"torch_npu.{OPERATOR}",
        "torch_npu._npu_group_topk",
        "torch_npu.npu_dynamic_mx_quant",
        "torch_npu.onnx",
        "torch_npu._C._npu_stress_detect",
        "torch_npu.contrib.module.ChannelShuffle",
        "torch_npu.optim.NpuFusedBertAdam",
        "torch_npu.profiler.supported_ai_core_metrics",
        "torch_npu.testing.common_utils.dump_baseline",
        "torch.npu.set_aoe",
        "torch.npu.utils.stress_detect",
        f"torch.ops.npu.{OPERATOR}",
    ],
)
@isolated()
def test_a_real_name_is_recorded_and_explained(full_name):
    stand_in()
    module_name, _, name = full_name.rpartition(".")
    module = pkgutil.resolve_name(module_name)
    with pytest.raises(AttributeError, match="the real torch_npu has this name") as caught:
        getattr(module, name)
    assert caught.value.name == name
    assert caught.value.obj is module
    assert not hasattr(module, name)
    assert [each[:3] for each in places()] == [(full_name, 1, __file__)] * 2
    assert not torch.npu.is_initialized()


@isolated()
def test_the_device_module_needs_no_stand_in():
    assert getattr(torch.npu, "set_aoe", None) is None
    assert found("unsimulated") == [("torch.npu.set_aoe", 1)]


@isolated()
def test_a_name_that_is_not_real_gets_a_suggestion_and_no_finding():
    torch_npu = stand_in()
    for module, name, ending in [
        (torch_npu, "npu_rmsnorm", "is 'npu_rms_norm')"),
        (torch_npu, "npu_yolo_box_encode", f"is {OPERATOR!r})"),
        (torch.ops.npu, "npu_swigul", "is 'npu_swiglu')"),
        (torch.npu, "synchronise", "is 'synchronize')"),
        (torch_npu, "teapot", "has no attribute 'teapot'"),
    ]:
        with pytest.raises(AttributeError) as caught:
            getattr(module, name)
        assert str(caught.value).endswith(ending)
    for name in "torch_npu.teapot", "torch_npu.npu_rms_norm", "torch.npu.teapot":
        assert importlib.util.find_spec(name) is None
    assert places() == []


@pytest.mark.parametrize(
    ("statement", "error", "op"),
    [
        (f"from torch_npu import {OPERATOR}", ImportError, f"torch_npu.{OPERATOR}"),
        ("from torch_npu import onnx", ImportError, "torch_npu.onnx"),
        ("from torch_npu.npu import set_aoe", ImportError, "torch.npu.set_aoe"),
        ("import torch_npu.onnx", ModuleNotFoundError, "torch_npu.onnx"),
        ("from torch_npu.onnx.wrapper_onnx_ops import x", ModuleNotFoundError, "torch_npu.onnx"),
        ("import torch_npu.npu._memory_viz", ModuleNotFoundError, "torch.npu._memory_viz"),
        ("import torch.npu._memory_viz", ModuleNotFoundError, "torch.npu._memory_viz"),
        ("import torch.npu.amp.common", ModuleNotFoundError, "torch.npu.amp.common"),
        ("import torch_npu.profiler.analysis", ModuleNotFoundError, "torch_npu.profiler.analysis"),
        ("importlib.import_module('torch_npu.onnx')", ModuleNotFoundError, "torch_npu.onnx"),
        ("assert importlib.util.find_spec('torch_npu.onnx')", AssertionError, "torch_npu.onnx"),
    ],
)
@isolated()
def test_an_import_fails_as_usual_and_is_recorded_once(statement, error, op):
    stand_in()
    with pytest.raises(error) as caught:
        exec(compile(statement, "program.py", "exec"), {"importlib": importlib})
    assert caught.type is error
    assert places() == [(op, 1, "program.py", 1)]


@isolated()
def test_a_submodule_that_is_only_not_imported_is_no_finding():
    torch_npu = stand_in()
    assert torch_npu.contrib.module.NpuDropPath  # the real package imports this one too
    with pytest.raises(AttributeError, match=r"import torch_npu\.testing first"):
        _ = torch_npu.testing
    from torch_npu import npu_rms_norm, testing

    assert (npu_rms_norm, testing) == (torch.ops.npu.npu_rms_norm, torch_npu.testing)
    assert places() == []


@isolated()
def test_a_new_module_of_the_stand_in_is_covered(tmp_path):
    (tmp_path / "onnx.py").write_text("")
    stand_in().__path__.append(str(tmp_path))
    assert not hasattr(stand_in("onnx"), "wrapper_onnx_ops")
    assert found("unsimulated") == [("torch_npu.onnx.wrapper_onnx_ops", 1)]


@isolated()
def test_an_operator_that_the_program_defines_is_found():
    library = torch.library.Library("npu", "FRAGMENT")
    library.define(f"{OPERATOR}(Tensor x) -> Tensor")
    assert getattr(torch.ops.npu, OPERATOR).__module__ == "torch._ops.npu"
    assert places() == []


@isolated()
def test_a_probe_in_a_compiled_function_is_recorded():
    torch_npu = stand_in()

    @torch.compile(backend="eager", fullgraph=True)
    def function(x):
        x = x.cos() if hasattr(torch_npu, OPERATOR) else x + 1
        return x.sin() if hasattr(torch.ops.npu, OPERATOR) else x + 1

    assert function(torch.zeros(1)).item() == 2
    assert {op for op, _ in found("unsimulated")} == {
        f"torch_npu.{OPERATOR}",
        f"torch.ops.npu.{OPERATOR}",
    }


@isolated()
def test_dynamo_does_not_compile_the_hooks():
    torch_npu = stand_in()

    @torch.compiler.disable(recursive=False)
    def probe():
        hasattr(torch_npu, OPERATOR), hasattr(torch.ops.npu, OPERATOR)
        with contextlib.suppress(ImportError):
            __import__("torch_npu.onnx")

    torch.compile(lambda x: probe() or x + 1, backend="eager")(torch.zeros(1))
    assert len(found("unsimulated")) == 3
    considered = {code().co_filename for code in torch._dynamo.convert_frame.input_codes.seen}
    assert __file__ in considered
    assert not [file for file in considered if file.startswith(str(SITE.parent))]


@isolated()
def test_cuda_names_count_after_transfer_to_npu():
    assert not hasattr(torch.cuda, "set_aoe")
    stand_in("contrib.transfer_to_npu")
    assert torch.cuda.utilization  # CUDA's own
    assert not hasattr(torch.cuda, "_subscribe_report")  # real in torch.npu, and not transferred
    assert places() == []
    assert not hasattr(torch.cuda, "set_aoe")
    assert found("unsimulated") == [("torch.cuda.set_aoe", 1)]


@pytest.mark.parametrize("module", ["npu", "contrib.transfer_to_npu"])
@isolated()
def test_training_has_no_such_finding(module):
    stand_in(module)
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Dropout()).npu()
    optimizer = torch.optim.AdamW(model.parameters())
    loader = torch.utils.data.DataLoader(torch.ones(4, 4), batch_size=2, pin_memory=True)
    compiled = torch.compile(lambda x: checkpoint(model, x, use_reentrant=False))
    with stand_in("profiler").profile():
        for batch in loader:
            with torch.autocast("npu"):
                compiled(batch.npu()).sum().backward()
            optimizer.step()
    torch.save(model.state_dict(), file := io.BytesIO())
    torch.load(io.BytesIO(file.getvalue()))
    assert found("unsimulated") == []


@isolated()
def test_probes_by_torch_and_scans_of_all_modules_are_no_finding():
    stand_in()
    with pytest.raises(RuntimeError):
        torch.utils.backend_registration._get_custom_mod_func("set_aoe")
    assert pickle.whichmodule(object(), "set_aoe") == "__main__"
    inspect.getmodule(compile("", "nowhere.py", "exec"), "nowhere.py")
    for module in stand_in(), torch.npu, torch.ops.npu:
        inspect.getmembers(module)
    assert places() == []


def test_the_launcher_reports_a_probe_and_import_reads_no_list():
    code = f"""
        import torch_npu
        from torchnpu_sim._names import real
        assert real.modules.cache_info().currsize == 0
        hasattr(torch_npu, {OPERATOR!r})
    """
    result = launch(code=code)
    assert result.returncode == 0, result.stderr
    assert f"torch_npu.{OPERATOR}" in result.stderr


# The real package has these in `torch.npu`, but not in these modules. They were released, and stay.
MISPLACED = {
    "torch.npu.memory.ipc_collect",
    "torch.npu.memory.mem_get_info",
    "torch.npu.streams.StreamContext",
    "torch.npu.streams.current_stream",
    "torch.npu.streams.default_stream",
    "torch.npu.streams.is_current_stream_capturing",
    "torch.npu.streams.set_stream",
    "torch.npu.streams.stream",
}


def public_names(module):
    """Without what a module merely imports from elsewhere, unless it exports that."""
    exported = getattr(module, "__all__", ())
    for name in dir(module):
        value = getattr(module, name)
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
        is_its_own = f"{home}.".startswith(f"{module.__name__}.")
        if not name.startswith("_") and (
            is_its_own or name in exported or "." not in module.__name__
        ):
            yield name


@isolated()
def test_every_public_name_is_a_real_one():
    for file in (SITE / "torch_npu").rglob("*.py"):
        parts = file.relative_to(SITE / "torch_npu").with_suffix("").parts
        stand_in(".".join(part for part in parts if part != "__init__") or None)
    modules = {
        name: module
        for name, module in sys.modules.items()
        if name.startswith(("torch_npu", "torch.npu")) and not name.startswith("torch_npu.npu")
        if name in real.modules() or "._" not in name
        if not name.startswith("torch_npu.dynamo.")  # other names of torchair and npugraph_ex
    }
    assert {"torch_npu", "torch.npu.amp", "torch_npu.testing.testcase"} <= modules.keys()
    invented = [
        f"{module_name}.{name}"
        for module_name, module in modules.items()
        for name in public_names(module)
        if not real.has(module_name, name)
    ]
    assert set(invented) == MISPLACED, set(invented) ^ MISPLACED
