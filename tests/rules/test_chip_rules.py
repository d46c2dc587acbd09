"""What each chip refuses, demotes or hands to the CPU."""

import inspect
import io
import os
import re

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from codegen.facts import load_facts
from support import found, isolated, run_isolated
from torchnpu_sim import report

OLD_CHIPS = ["Ascend910A", "Ascend310P3"]
STRICT = {"TORCHNPU_SIM_STRICT": "1"}


def ones(*shape, dtype=torch.float32, **options):
    return torch.ones(shape, dtype=dtype, device="npu", **options)


@pytest.fixture(autouse=True)
def _no_findings_yet():
    report(clear=True)


def test_a_chip_without_bfloat16_does_not_list_it_as_accepted():
    assert "bfloat16" in load_facts().aten["elu"].dtypes["A2"]
    assert load_facts().aten["elu"].dtypes["310P"] == ("float16", "float32", "float64")


def test_a_refusal_names_operator_cause_chip_accepted_dtypes_and_the_way_around():
    angles = torch.arange(4, dtype=torch.float64, device="npu").cos()
    message = (
        r"aten::repeat_interleave\.self_int: float64 is not supported .* on Ascend910B2\. "
        r"Accepted dtypes: .*float32.*bfloat16\. Set TORCHNPU_SIM_CHIP=ideal"
    )
    with pytest.raises(RuntimeError, match=message):
        angles.repeat_interleave(2)
    with torch.inference_mode(), pytest.raises(RuntimeError, match=message):
        angles.repeat_interleave(2)
    assert found("refusal") == [("aten::repeat_interleave.self_int", 1)] * 2


def test_a_row_covers_every_form_but_no_empty_tensor():
    values = ones(3, dtype=torch.float64)
    for call in (values.expm1, values.expm1_, lambda: torch.expm1(values, out=values)):
        with pytest.raises(RuntimeError, match="float64 is not supported"):
            call()
    assert values.tolist() == [1, 1, 1]
    assert values[:0].expm1().shape == (0,)
    assert values.cumsum(0).tolist() == [1, 2, 3]  # no row, no refusal


@pytest.mark.parametrize(
    "chip", [*OLD_CHIPS, "Ascend310B", "Ascend910B3", "Ascend910_9382", "Ascend950", "ideal"]
)
@isolated()
def test_unary_operators_follow_the_table(chip):
    os.environ["TORCHNPU_SIM_CHIP"] = chip
    torch.npu.set_compile_mode(jit_compile=False)
    tables = load_facts()
    table = tables.families[tables.chips[chip].family].dtype_table
    checked = 0
    for name, facts in tables.aten.items():
        op = getattr(getattr(torch.ops.aten, name, None), "default", None)
        if not facts.dtypes or op is None or len(op._schema.arguments) != 1:
            continue
        for dtype in ("int16", "int64", "float32", "float64", "complex64"):
            on_cpu = torch.eye(2, dtype=getattr(torch, dtype))
            try:
                op(on_cpu)
            except RuntimeError:
                continue
            checked += 1
            if dtype in facts.dtypes.get(table, [dtype]):
                op(on_cpu.npu())
            else:
                with pytest.raises(RuntimeError, match=f"aten::{name}: {dtype} is not supported"):
                    op(on_cpu.npu())
    assert checked > 150


@pytest.mark.parametrize("chip", OLD_CHIPS)
@isolated()
def test_old_chips(chip):
    os.environ["TORCHNPU_SIM_CHIP"] = chip
    assert not torch.npu.is_bf16_supported()
    for call in (
        lambda: ones(2).bfloat16(),
        lambda: ones(2, dtype=torch.bfloat16),
        lambda: torch.ones(2).to("npu", torch.bfloat16),
        lambda: torch.ones(2).bfloat16().npu() + 1,
        lambda: ones(2).sum(dtype=torch.bfloat16),
    ):
        with pytest.raises(RuntimeError, match=f"bfloat16 is not supported on {chip}"):
            call()

    integers = ones(2, 2, dtype=torch.int64)
    assert (integers @ integers).sum().item() == 8  # JIT compilation is on
    torch.npu.set_compile_mode(jit_compile=False)
    with pytest.raises(RuntimeError, match="int64 is not supported"):
        integers @ integers


def test_kernels_stop_at_rank_8():
    deep = torch.ones([1] * 8 + [2]).npu()
    assert deep.flatten().tolist() == deep.cpu().flatten().tolist() == [1, 1]
    assert (deep[0] + 1).dim() == 8
    for call in (deep.neg, deep.clone, deep.half, lambda: deep.copy_(deep[0])):
        with pytest.raises(RuntimeError, match=r"rank 9 is not supported.*up to 8"):
            call()


def test_channels_last_is_refused_only_where_it_is_asked_for():
    image = ones(2, 3, 4, 4)
    last = torch.channels_last
    for call in (
        lambda: image.to(memory_format=last),
        lambda: image.contiguous(memory_format=last),
        lambda: image.cpu().to("npu", memory_format=last),
        lambda: torch.empty(2, 3, 4, 4, device="npu", memory_format=last),
        lambda: ones(2, 2, 2, 2, 2).to(memory_format=torch.channels_last_3d),
    ):
        with pytest.raises(RuntimeError, match=r"channels_last.*Accepted: contiguous_format"):
            call()

    permuted = ones(2, 6, 6, 4, requires_grad=True).permute(0, 3, 1, 2)
    assert permuted.contiguous(memory_format=last) is permuted
    layers = [
        *(nn.Conv2d(4, 4, 3), nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.InstanceNorm2d(4)),
        *(nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1), nn.Upsample(scale_factor=2), nn.Dropout()),
        *(nn.PixelShuffle(2), nn.ZeroPad2d(1), nn.ReflectionPad2d(1), nn.PReLU()),
    ]
    for view in (permuted, permuted[:, :, ::2]):
        assert torch.zeros_like(view).half().cpu().shape == view.half().npu(1).shape
        for layer in layers:
            layer.npu()(view).sum().backward(retain_graph=True)


def test_the_scope_of_the_float64_demotion():
    single, double = ones(2), torch.ones(2, dtype=torch.float64).npu()
    demoted = [
        single.double(),
        single.to(torch.float64),
        single.type(torch.float64),
        nn.Linear(1, 1, bias=False).npu().double().weight,
        nn.Linear(1, 1, bias=False).npu().to(torch.float64).weight,
    ]
    kept = [
        single.to("npu", torch.float64),
        single.to(double),
        single.type_as(double),
        torch.as_tensor(single, dtype=torch.float64),
        ones(2, dtype=torch.float64),
        double * single,
        single.cpu().double(),
    ]
    assert {tensor.dtype for tensor in demoted} == {torch.float32}
    assert {tensor.dtype for tensor in kept} == {torch.float64}
    assert sum(count for _, count in found("demotion")) == len(demoted)


@isolated(**STRICT, TORCHNPU_SIM_CHIP="Ascend310P3")
def test_printing_comparing_and_saving_trip_no_rule():
    torch.npu.set_compile_mode(jit_compile=False)
    for tensor in (
        torch.tensor([1e-3, 1e5], dtype=torch.float64),
        torch.tensor([0.1, 2]).bfloat16(),
        torch.tensor([1 + 2j]),
        torch.rand([1] * 9),
    ):
        assert str(tensor.npu()).replace(" ", "").count("npu:0") == 1
        torch.testing.assert_close(tensor.npu(), tensor.npu())
        with pytest.raises(AssertionError, match="not close"):
            torch.testing.assert_close(tensor.npu(), (tensor + 1).npu())
        torch.save(tensor.npu(), io.BytesIO())
        assert f"{tensor.npu().flatten()[0]}" == f"{tensor.flatten()[0]}"
    assert {each.kind for each in report().findings} == {"synchronization"}


def fall_back():
    library = torch.library.Library("elsewhere", "DEF")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x * 2, "CPU")
    values = torch.tensor([1.0, 4.0])
    for _ in range(3):
        line = inspect.currentframe().f_lineno + 1
        results = torch.lgamma(values.npu()), torch.ops.elsewhere.twice(values.npu())
    assert [r.device.type for r in results] == ["npu", "npu"]
    assert [r.tolist() for r in results] == [values.lgamma().tolist(), [2, 8]]
    fallbacks = {(f.op, f.file, f.line, f.count) for f in report().findings if f.kind == "fallback"}
    assert fallbacks == {(op, __file__, line, 3) for op in ("aten::lgamma", "elsewhere::twice")}
    values.npu().double()
    values.npu().double()


def test_a_fallback_gives_its_result_warns_once_and_is_counted():
    warnings = re.findall(
        r"test_chip_rules.py:\d+: torchnpu_sim warning: (\S+)", run_isolated(fall_back)
    )
    assert warnings == ["aten::lgamma", "elsewhere::twice", "a"]
    assert run_isolated(fall_back, env={"TORCH_NPU_WARNING_DISABLE": "1"}) == ""


@pytest.mark.parametrize("variable", [*STRICT, "TORCH_NPU_FALLBACK_CPU_DISABLE"])
@isolated()
def test_strict_mode_makes_a_fallback_an_error(variable):
    os.environ[variable] = "1"
    values = ones(3)
    nested = torch.nested.nested_tensor([values, values[1:]])
    for name, call in {
        "lgamma_": values.lgamma_,
        "_logcumsumexp": lambda: values.logcumsumexp(0),
        "relu": nested.relu,
    }.items():
        with pytest.raises(RuntimeError, match=f"aten::{name} has no NPU kernel.*Strict mode"):
            call()
    assert values.tolist() == [1, 1, 1]


def test_a_fallback_in_backward_is_laid_at_the_backward_call():
    loss = F.multi_margin_loss(ones(2, 3, requires_grad=True), ones(2, dtype=torch.int64))
    line = inspect.currentframe().f_lineno + 1
    loss.backward()
    assert ("aten::multi_margin_loss_backward", __file__, line) in [
        (each.op, each.file, each.line) for each in report().findings
    ]


@pytest.mark.parametrize("chip", ["Ascend910B2", "Ascend310P3", "Ascend950"])
@isolated(**STRICT)
def test_what_a_chip_runs_stays_clean_under_strict(chip):
    os.environ["TORCHNPU_SIM_CHIP"] = chip
    for layout in (torch.strided, torch.jagged):
        parts = [ones(n, 2, requires_grad=True) for n in (1, 3)]
        torch.nested.as_nested_tensor(parts, layout=layout).to_padded_tensor(0.0).sum().backward()
        leaf = torch.nested.nested_tensor(parts, layout=layout).to("npu:1").requires_grad_()
        (leaf.to_padded_tensor(0.0) + leaf.to_padded_tensor(1.0)).sum().backward()
        assert leaf.grad.cpu().to_padded_tensor(0.0).sum() == 2 * 8

    x = ones(2, 4, 8, requires_grad=True)
    model = nn.ModuleList(
        [
            nn.Sequential(nn.Conv1d(4, 4, 3), nn.BatchNorm1d(4), nn.ReLU(), nn.MaxPool1d(2)),
            nn.TransformerEncoderLayer(8, 2, dropout=0.0, activation="gelu"),
            nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(8, 8)), nn.Dropout()),
            nn.LSTM(8, 4),
            nn.GRU(8, 4),
        ]
    ).npu()
    sum(layer(x)[0].sum() for layer in model).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    torch.optim.AdamW(model.parameters()).step()
    torch.linalg.cholesky(torch.eye(2, device="npu")).inverse()
    assert {each.kind for each in report().findings} <= {"synchronization", "ai_cpu"}


@isolated(**STRICT, TORCHNPU_SIM_CHIP="ideal")
def test_the_ideal_chip_has_no_limits():
    assert ones(*[1] * 9).double().repeat_interleave(2).lgamma().dtype == torch.float64
    assert ones(1, 2, 3, 4).to(memory_format=torch.channels_last).stride(1) == 1
    assert report().findings == ()


def test_host_synchronisations_are_counted():
    values, index = ones(4), ones(4, dtype=torch.int64)
    values[index].sum().to("cpu", non_blocking=True)
    values.repeat_interleave(index, output_size=4)
    values.masked_fill_(values > 0, 1)
    assert report().findings == ()
    for call in (
        values.cpu,
        values[0].item,
        values.nonzero,
        lambda: values[values > 0],
        lambda: values.clone().index_put_([values > 0], values),
        lambda: values.repeat_interleave(index),
        torch.npu.synchronize,
        torch.npu.current_stream().synchronize,
        lambda: str(values),
    ):
        report(clear=True)
        call()
        assert [count for _, count in found("synchronization")] == [1]


def test_cuda_stays_as_it_is():
    with pytest.raises((AssertionError, RuntimeError, ValueError)):
        torch.cuda.get_device_properties(torch.device("npu"))


@isolated(TORCHNPU_SIM_MEMORY="128MiB")
def test_a_mask_fits_as_bool_but_not_by_way_of_float32():
    with pytest.raises(torch.OutOfMemoryError):
        ones(7000, 7000).triu(1).bool()
    assert ones(7000, 7000, dtype=torch.bool).triu(1)[0, :2].tolist() == [False, True]
