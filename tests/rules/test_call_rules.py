"""The rules that depend on a call's arguments, each with an input that meets it and one near it."""

import os

import pytest
import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import torchnpu_sim
from support import isolated, run_isolated
from torchnpu_sim import use_chip

aten = torch.ops.aten
f8, f16, bf16, f32, f64 = torch.float8_e4m3fn, torch.half, torch.bfloat16, torch.float, torch.double
u8, i16, i32, i64 = torch.uint8, torch.int16, torch.int32, torch.int64
c64, c128 = torch.complex64, torch.complex128


class Maker:
    """Makes the same tensors, of small distinct values, on any device."""

    def __init__(self, device):
        self.device = device

    def __call__(self, *shape, dtype=f32):
        values = torch.arange(1, torch.Size(shape).numel() + 1) * 7 % 11 + 1
        return values.view(shape).to(dtype).to(self.device)


def scatter_reduce(t, reduce, dtype=f32, **options):
    index = t(4, dtype=i64) % 4
    return torch.scatter_reduce(t(4, dtype=dtype), 0, index, t(4, dtype=dtype), reduce, **options)


def step(t, optimizer, found_inf=None, **options):
    weight = t(4).requires_grad_()
    weight.grad = t(4)
    optimizer = optimizer([weight], lr=0.5, fused=True, **options)
    if found_inf is not None:  # as a GradScaler does
        optimizer.found_inf, optimizer.grad_scale = t() * found_inf, t()
    optimizer.step()
    return weight


def put(t, value):
    values = t(4)
    values[values > 5] = value(t)
    return values


def pack(t, lengths):
    return pack_padded_sequence(t(6, 3, 2), lengths)


def packed(t):
    """Made by hand, so that only the operator under test is reported."""
    return nn.utils.rnn.PackedSequence(t(6, 2), torch.tensor([3, 2, 1]))


def recur(t, module, inputs, **options):
    torch.manual_seed(0)
    output = module(2, 4, **options).to(t.device)(inputs)[0]
    return output.data.shape if options.get("dropout") else output.data


def resize_gradient(t, mode, size):
    image = t(1, 1, 1, 1).requires_grad_()
    return torch.autograd.grad(F.interpolate(image, size, mode=mode, antialias=True).mean(), image)


def bag_gradient(t, learns_weights):
    table, weights = t(12, 2), t(1, 3).requires_grad_()
    bags = F.embedding_bag(t(1, 3, dtype=i64), table, mode="sum", per_sample_weights=weights)
    return torch.autograd.grad(bags.sum(), weights) if learns_weights else bags


def unfold_gradient(t):
    values = t(4).requires_grad_()
    return torch.autograd.grad(values.unfold(0, 2, 1).sum(), values)


# Each case: a call, the value with which it meets the rule, one with which it does not, and a text.
REFUSALS = {
    "float8": (lambda t, x: t(3, dtype=x).half(), f8, bf16, "cast from or to float8_e4m3fn"),
    "to float8": (lambda t, x: t(3).to(x), f8, f16, "cast from or to float8_e4m3fn"),
    "conv1d": (lambda t, x: F.conv1d(t(1, 2, 4, dtype=x), t(2, 2, 3, dtype=x)), i64, f32, "int64"),
    "transposed": (
        lambda t, x: F.conv_transpose2d(t(1, 2, 2, 2, dtype=x), t(2, 2, 1, 1, dtype=x)),
        *(f64, f16, "float64 is not supported by aclnnConvolution"),
    ),
    "avg_pool": (lambda t, x: F.avg_pool1d(t(1, 2, 4, dtype=x), 2), f64, f32, "aclnnAvgPool2d"),
    "max_pool3d": (lambda t, x: F.max_pool3d(t(1, 2, 2, 2, dtype=x), 2), f64, f32, "float64"),
    "dilation 1d": (lambda t, x: F.max_pool1d(t(1, 2, 8), 2, dilation=x), 2, 1, "dilation"),
    "dilation 2d": (lambda t, x: F.max_pool2d(t(1, 8, 8), 2, dilation=(1, x)), 2, 1, "dilation"),
    "dilation 3d": (lambda t, x: F.max_pool3d(t(1, 4, 4, 4), 2, dilation=x), 2, 1, "dilation"),
    "matmul": (lambda t, x: t(*[1] * (x - 2), 2, 2) @ t(2, 2), 7, 6, "rank above 6"),
    "group_norm": (
        lambda t, x: F.group_norm(t(2, 4, 3, dtype=bf16), 2, t(4, dtype=x), t(4, dtype=x)),
        *(f32, bf16, "another dtype"),
    ),
    "eps": (lambda t, x: F.group_norm(t(2, 4, 3), 2, eps=x), 0.0, 1e-5, "eps"),
    "norm": (lambda t, x: t(4, dtype=x).norm(), c64, f64, "complex64"),
    "svd": (lambda t, x: torch.linalg.svdvals(t(3, 3, dtype=x)), f64, f32, "float64"),
    "cdist": (lambda t, x: aten._cdist_forward(*[t(2, 3, dtype=x)] * 2, 1, 2), f64, f32, "float64"),
    "cat": (lambda t, x: torch.cat([t(2, dtype=x)] * 2), torch.uint16, torch.bool, "uint16"),
    "cat later": (lambda t, x: torch.cat([t(2), t(2, dtype=x)]), c128, c64, "complex128"),
    "stack": (lambda t, x: torch.stack([t(2, dtype=x)] * 2), f8, c128, "float8"),
    "where": (lambda t, x: torch.where(t(2) > 5, *[t(2, dtype=x)] * 2), f8, i16, "float8"),
    "mse_loss": (lambda t, x: F.mse_loss(t(4), t(4, dtype=x)), f64, f16, "float64"),
    "smooth_l1": (lambda t, x: F.smooth_l1_loss(t(4), t(4, dtype=x)), i64, f32, "int64"),
    "logits": (
        lambda t, x: F.binary_cross_entropy_with_logits(
            t(4), t(4, dtype=x), pos_weight=t(4).long()
        ),
        *(f64, f32, "target of float64"),
    ),
    "addcmul": (lambda t, x: t(4).addcmul(t(4), t(4, dtype=x)), i16, i32, "factor of int16"),
    "searchsorted": (lambda t, x: torch.searchsorted(t(1), t(4, dtype=x)), bf16, f16, "bfloat16"),
    "remainder": (lambda t, x: t(4, dtype=u8) % t(1, dtype=x), i16, i32, "uint8"),
    "index_fill": (lambda t, x: t(9, dtype=x).index_fill(0, t(1).long(), 0), f64, i64, "float64"),
    "dropout": (lambda t, x: F.dropout(t(4, dtype=x)).shape, f64, f16, "float64"),
    "arange": (lambda t, x: torch.arange(4, dtype=x, device=t.device), u8, i32, "uint8"),
    "eye": (lambda t, x: torch.eye(2, dtype=x, device=t.device), f64, i16, "float64"),
    "foreach_sqrt": (
        lambda t, x: torch._foreach_sqrt([t(2, dtype=f64), t(2, dtype=x)]),
        *(f64, f32, "aclnnForeachSqrt"),
    ),
    "foreach_lerp": (
        lambda t, x: torch._foreach_lerp([t(2, dtype=x)], [t(2, dtype=x)], 0.5),
        *(f64, f32, "float64"),
    ),
    "median dim": (lambda t, x: t(3, 1, dtype=bf16).median(x).values, -1, 0, "size 1"),
    "median": (lambda t, x: t(3, 1, dtype=x).median(), bf16, f16, "size 1"),
    "scatter out": (lambda t, x: scatter_reduce(t, x, out=t(4)), "amax", "sum", "with out="),
    "fused SGD": (lambda t, x: step(t, torch.optim.SGD, momentum=x), 0, 0.9, "momentum"),
}

FINDINGS = {
    "fallback": {
        "reduce": (scatter_reduce, "amax", "sum"),
        "reduce dtype": (lambda t, x: scatter_reduce(t, "sum", x), f16, f32),
        "include_self": (lambda t, x: scatter_reduce(t, "sum", include_self=x), False, True),
        "out": (lambda t, x: scatter_reduce(t, "sum", include_self=x, out=t(4)), False, True),
        "pool": (lambda t, x: F.adaptive_max_pool3d(t(1, 2, 2, 2, dtype=x), 1), f64, f32),
        "std": (lambda t, x: t(4).std(correction=x), 0.5, 2.0),
        "var_mean": (lambda t, x: torch.var_mean(t(4), correction=x), 1.5, None),
        "softmax": (
            lambda t, x: torch._masked_softmax(t(*x), t(*x) > 10, -1, 2),
            [4],
            [1, 1, 1, 4],
        ),
        "shrink": (
            lambda t, x: F.interpolate(t(1, 1, 2, x), 2, mode="bilinear", antialias=True),
            *(102, 100),
        ),
        "grow bilinear": (lambda t, x: resize_gradient(t, "bilinear", x), 51, 50),
        "grow bicubic": (lambda t, x: resize_gradient(t, "bicubic", x), 34, 33),
        "sample weights": (bag_gradient, True, False),
    },
    "synchronization": {
        "mask": (put, lambda t: 0.0, lambda t: torch.tensor(0.0)),
        "index_fill": (lambda t, x: t(9).index_fill(0, t(1).long(), t() if x else 2), True, False),
        "histc": (lambda t, x: t(8).histc(4, 0, x), 0, 12),
        "normal": (lambda t, x: torch.normal(t(4), t(4) if x else 1.0).shape, True, False),
        "isin": (lambda t, x: torch.isin(t(1), t(x)), 10, 9),
        "fused SGD": (lambda t, x: step(t, torch.optim.SGD, x, momentum=0.9), 0, None),
    },
    "ai_cpu": {
        "argsort": (lambda t, x: t(4, dtype=x).argsort(stable=True), i32, f32),
        "sort": (lambda t, x: t(4, dtype=x).sort().values, i64, bf16),
        "topk": (lambda t, x: t(4, dtype=x).topk(2).values, i64, f16),
        "cumsum": (lambda t, x: (t(4) > 5).cumsum(0, dtype=x), None, i32),
        "cumsum out": (lambda t, x: torch.cumsum(t(4, dtype=x), 0, out=t(4, dtype=x)), i64, i32),
        "add": (lambda t, x: t(4) + t(4, dtype=x), f64, i64),
        "cumsum_": (lambda t, x: t(4, dtype=x).cumsum_(0), i64, f32),
        "cumprod": (lambda t, x: x(t(4), 0), torch.cumprod, torch.cumsum),
    },
    "divergence": {
        "indices": (lambda t, x: F.max_pool2d(t(1, 4, 4), 2, return_indices=x), True, False),
        "indices 1d": (lambda t, x: nn.MaxPool1d(2, return_indices=x)(t(1, 4)), True, False),
        "pack": (lambda t, x: pack(t, x).data, [6, 5, 3], [5, 5, 5]),
        "total_length": (lambda t, x: pad_packed_sequence(packed(t), total_length=x), 9, 3),
        "padding_value": (lambda t, x: pad_packed_sequence(packed(t), padding_value=x), 7.0, 0.0),
        "proj_size": (lambda t, x: recur(t, nn.LSTM, t(3, 1, 2), proj_size=x), 2, 0),
        "dropout": (lambda t, x: recur(t, nn.GRU, t(3, 1, 2), num_layers=2, dropout=x), 0.5, 0),
        "deep LSTM": (lambda t, x: recur(t, nn.LSTM, packed(t), num_layers=x), 3, 2),
        "packed GRU": (lambda t, x: recur(t, x, packed(t)), nn.GRU, nn.LSTM),
        "fused AdamW": (lambda t, x: step(t, torch.optim.AdamW, x), 1, None),
    },
}

npu, cpu = Maker("npu"), Maker("cpu")


def counted(kind, call, *arguments):
    """How often a call is reported. Its result must be the CPU's."""
    torchnpu_sim.report(clear=True)
    result = call(npu, *arguments)
    count = torchnpu_sim.report().count(kind)
    torch.testing.assert_close(result, call(cpu, *arguments), check_device=False, check_dtype=False)
    return count


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_and_the_input_next_to_it(name):
    call, refused, accepted, text = REFUSALS[name]
    with pytest.raises(RuntimeError, match=f"{text}.* on Ascend910B2"):
        call(npu, refused)
    assert counted("refusal", call, accepted) == 0


@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in FINDINGS for name in FINDINGS[k]])
def test_a_finding_and_the_input_next_to_it(kind, name):
    call, reported, clean = FINDINGS[kind][name]
    assert (counted(kind, call, reported), counted(kind, call, clean)) == (1, 0)


@use_chip("ideal")
def test_the_ideal_chip_has_no_call_rule():
    for call, refused, *_ in REFUSALS.values():
        assert counted("refusal", call, refused) == 0
    for kind, cases in FINDINGS.items():
        assert [counted(kind, call, x) for call, x, _ in cases.values()] == [0] * len(cases)


@use_chip("Ascend950")
def test_the_rules_of_950():
    for name in ("float8", "dilation 2d", "cat", "scatter out", "index_fill"):
        assert counted("refusal", *REFUSALS[name][:2]) == 0
    for name, value in (("norm", f64), ("cat later", c128), ("matmul", 7)):
        with pytest.raises(RuntimeError, match=r"not supported.* on Ascend950"):
            REFUSALS[name][0](npu, value)
    assert counted("fallback", scatter_reduce, "sum") == 1
    assert counted("synchronization", lambda t: t(3).index_fill(0, t(1).long() * 0, 1.0)) == 1
    assert counted("synchronization", lambda t: t(3).index_fill_(0, t(1).long() * 0, 1.0)) == 0
    assert counted("ai_cpu", *FINDINGS["ai_cpu"]["sort"][:2]) == 0
    assert counted("divergence", *FINDINGS["divergence"]["indices"][:2]) == 0


@use_chip("Ascend310P3")
def test_the_rules_of_an_older_chip():
    def unscale(t):
        values = t(4)
        torch._amp_foreach_non_finite_check_and_unscale_([values], t(1) * 0, t(1))
        return values

    assert counted("fallback", unfold_gradient) == 1
    assert counted("synchronization", unscale) == 1
    assert counted("ai_cpu", *FINDINGS["ai_cpu"]["argsort"][:2]) == 1


@pytest.mark.parametrize("chip", ["Ascend910A", "Ascend910B2"])
@isolated()
def test_jit_compilation_makes_no_complex_tensor(chip):
    os.environ["TORCHNPU_SIM_CHIP"] = chip
    for call in (
        lambda t: t(2, dtype=c64),
        lambda t: torch.ones(2, dtype=c64, device=t.device),
        lambda t: torch.empty(2, dtype=c128, device=t.device).shape,
        lambda t: torch.empty_like(t(2), dtype=c64).shape,
        lambda t: torch.polar(t(2), t(2)),
        lambda t: torch.view_as_complex(t(3, 2)) * 2,
    ):
        torch.npu.set_compile_mode(jit_compile=True)
        with pytest.raises(RuntimeError, match=r"complex.* not supported with JIT compilation"):
            call(npu)
        torch.npu.set_compile_mode(jit_compile=False)
        assert counted("refusal", call) == 0


@isolated()
def test_options_that_bypass_aclnn_lift_its_rules():
    torch.npu.set_compile_mode(jit_compile=True)
    assert counted("refusal", *REFUSALS["eps"][:2]) == 0
    torch.npu.set_compile_mode(jit_compile=False)

    torch.npu.config.allow_internal_format = True
    assert counted("refusal", *REFUSALS["transposed"][:2]) == 0
    with pytest.raises(RuntimeError, match="aclnnConvolution"):
        F.conv3d(*[npu(1, 1, 1, 1, 1, dtype=f64)] * 2)


@isolated(TORCH_NPU_USE_COMPATIBLE_IMPL="1")
def test_the_compatible_implementation():
    assert counted("refusal", *REFUSALS["matmul"][:2]) == 0
    assert counted("divergence", *FINDINGS["divergence"]["indices"][:2]) == 0


def test_float8_is_held_moved_and_cast_by_the_host():
    stored = npu(3, dtype=f8)
    assert stored.clone().to("npu:1").to("cpu", f32).tolist() == [8, 4, 11]
    assert cpu(3, dtype=f8).to("npu", f16).tolist() == [8, 4, 11]
    assert "11." in str(stored)


def sort_and_scatter():
    for _ in range(3):
        npu(4, dtype=i32).argsort()
        F.max_pool1d(npu(1, 4), 2, return_indices=True)
    values = npu(4)
    with pytest.raises(RuntimeError, match=r'only for a float32 "sum".*Strict mode'):
        values.scatter_reduce_(0, npu(4, dtype=i64) % 4, npu(4), "prod")
    assert torch.equal(values.cpu(), cpu(4))


def test_strict_mode_forbids_only_the_fallback_and_the_others_warn_once():
    output = run_isolated(sort_and_scatter, env={"TORCHNPU_SIM_STRICT": "1"})
    assert output.count("aten::argsort: int32 is ordered on the slow AI CPU") == 1
    assert output.count("opaque int8 mask") == 1


def test_a_wrong_argument_meets_the_error_of_torch():
    with pytest.raises(IndexError, match="out of range"):
        npu(3, 1, dtype=bf16).median(5)
    with pytest.raises(RuntimeError, match="empty"):
        pack_padded_sequence(npu(0, 0), [])


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_ordinary_training_has_no_divergence(backend):
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2), nn.Flatten(2), nn.MaxPool1d(2)).npu()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    torchnpu_sim.report(clear=True)
    (torch.compile(model, backend=backend) if backend else model)(npu(1, 1, 6, 6)).sum().backward()
    optimizer.step()
    nn.LSTM(2, 4, num_layers=2, dropout=0.5).npu().eval()(npu(3, 1, 2))
    assert torchnpu_sim.report().findings == ()


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(2, 4), nn.GRU(4, 4)

    def forward(self, inputs):
        return (self.gru(self.lstm(inputs)[0])[0] @ self.gru.bias_hh_l0[:4]).argsort(0)


def test_rules_leave_fake_tensors_and_symbolic_sizes_alone():
    model = Recurrent().npu()
    batch = {1: torch.export.Dim("batch")}
    exported = torch.export.export(model, (npu(3, 5, 2),), dynamic_shapes=[batch])
    for program in (exported, exported.run_decompositions()):
        assert torch.equal(program.module()(npu(3, 7, 2)), model(npu(3, 7, 2)))
    with FakeTensorMode(), pytest.raises(RuntimeError, match="rank above 6"):
        torch.empty([2] * 7, device="npu") @ torch.empty(2, 2, device="npu")
