"""Private storage formats: who makes them, who takes them, and FRACTAL_NZ in products."""

import io
import warnings

import pytest
import torch
from torch.nn import functional as F

from support import found, isolated, run_isolated
from support.launcher import stand_in

NCHW, ND, NC1HWC0, FRACTAL_Z, NZ = 0, 2, 3, 4, 29
ON_950 = {"TORCHNPU_SIM_CHIP": "Ascend950"}


def ones(*shape, dtype=torch.float16):
    return torch.ones(shape, dtype=dtype, device="npu")


def cast(tensor, to=NZ):
    return stand_in().npu_format_cast(tensor, to)


def format_of(tensor):
    return stand_in().get_npu_format(tensor)


def refused(message):
    return pytest.raises(RuntimeError, match=message)


def values(tensor):
    return set(tensor.cpu().flatten().tolist())


@isolated()
def test_some_operators_take_no_private_format():
    private, plain = cast(ones(16, 16)), cast(cast(ones(16, 16)), ND)
    for call in (
        lambda x: torch._foreach_mul_([plain, x], 1),
        lambda x: torch.nansum(x[:1, :1]),
        lambda x: torch.signbit(x).logical_not(),
        lambda x: torch.ops.npu.npu_swiglu(x).sign(),
        lambda x: F.scaled_dot_product_attention(*[x[None, None]] * 3),
    ):
        with refused(r"private \(internal\) format"):
            call(private)
        result = call(plain)
        assert values(plain if isinstance(result, list | None) else result) == {1}
    assert len(found("refusal")) == 5
    assert values(private + private) == {2}
    assert format_of(private + private) == ND


@isolated()
def test_a_convolutions_weight_passes_its_format_to_its_gradient():
    def gradient(groups):
        weight = cast(ones(4, 4 // groups, 1, 1), FRACTAL_Z).requires_grad_()
        assert format_of(weight) == FRACTAL_Z
        F.conv2d(ones(1, 4, 2, 2), weight, groups=groups).sum().backward()
        assert values(weight.grad) == {4}
        return weight

    assert format_of(gradient(groups=1).grad) == NCHW
    torch.npu.config.allow_internal_format = True
    assert format_of(gradient(groups=2).grad) == NCHW
    weight = gradient(groups=1)
    assert format_of(weight.grad) == FRACTAL_Z
    with refused("_foreach_norm"):
        torch.nn.utils.clip_grad_norm_([weight], 100, foreach=True)
    assert torch.nn.utils.clip_grad_norm_([weight], 100, foreach=False).item() == 16


def check_nz_weights():
    for bias in False, True:

        def linear(inputs, outputs, bias=bias, x=torch.float16, weight=torch.float16):
            zeros = ones(outputs, dtype=x) - 1 if bias else None
            return F.linear(
                ones(4, inputs, dtype=x), cast(ones(outputs, inputs, dtype=weight)), zeros
            )

        assert values(linear(64, 2)) == {64}
        for shape in (64, 1), (1, 16):
            with refused("FRACTAL_NZ matrix of shape"):
                linear(*shape)
        with refused("multiplying bfloat16 by a FRACTAL_NZ matrix of float16"):
            linear(16, 16, x=torch.bfloat16)
    wide = ones(16, 16, dtype=torch.float32)
    with refused("FRACTAL_NZ matrix of float32"):
        torch.addmm(wide, wide, cast(wide))


@pytest.mark.parametrize("chip", ["Ascend910B2", "Ascend950"])
def test_limits_on_nz_weights(chip):
    run_isolated(check_nz_weights, env={"TORCHNPU_SIM_CHIP": chip})


OTHER_PRODUCTS = (
    lambda: ones(4, 8, dtype=torch.float32) @ cast(ones(8, 1, dtype=torch.float32)),
    lambda: ones(2, 4, 8) @ cast(ones(8, 1)),
    lambda: cast(ones(4, 8)) @ cast(ones(8, 2)),
    lambda: torch.bmm(ones(2, 4, 8), cast(ones(2, 8, 1))),
)


@isolated()
def test_a2_has_older_kernels_for_other_products():
    assert all(values(product()) == {8} for product in OTHER_PRODUCTS)
    x = ones(2, 4, 8).requires_grad_()
    (x @ cast(ones(8, 1))).sum().backward()
    assert values(x.grad) == {1}
    torch.npu.set_compile_mode(jit_compile=True)
    assert values(ones(4, 8) @ cast(ones(8, 1))) == {8}


@isolated(**ON_950)
def test_ascend950_has_none():
    private = cast(ones(2, 8, 2))
    for call in (*OTHER_PRODUCTS, lambda: private + 1, lambda: private.copy_(private.cpu())):
        with refused("FRACTAL_NZ|private"):
            call()
    assert values(torch.bmm(ones(2, 4, 8), private)) == {8}
    assert values(private) == {1}
    assert values(cast(private, ND) + 1) == {2}


def check_casts_that_need_the_option(by_default, when_allowed):
    def works():
        casts = [(ones(4, 4), NC1HWC0), (ones(4, 4, dtype=torch.int64), NZ)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            formats = [format_of(cast(*each)) for each in casts]
        assert formats in ([NC1HWC0, NZ], [ND, ND])
        return formats[0] != ND

    assert works() == by_default
    torch.npu.config.allow_internal_format = True
    assert works() == when_allowed
    torch.npu.set_option({"ALLOW_INTERNAL_FORMAT": "disable"})
    assert works() == (torch.npu.get_device_name() == "ideal")


@pytest.mark.parametrize(
    ("chip", "by_default", "when_allowed"),
    [
        ("Ascend910A", True, True),
        ("Ascend910B2", False, True),
        ("Ascend950", False, False),
        ("ideal", True, True),
    ],
)
def test_allow_internal_format(chip, by_default, when_allowed):
    environment = {"TORCHNPU_SIM_CHIP": chip}
    run_isolated(check_casts_that_need_the_option, by_default, when_allowed, env=environment)


@isolated()
def test_aclnn_casts_without_the_option_but_not_views():
    assert format_of(cast(ones(2, 2, 2, 2), NC1HWC0)) == NC1HWC0
    with pytest.warns(UserWarning, match="allow_internal_format"):
        assert format_of(cast(ones(4, 4)[:2])) == ND


@isolated(TORCHNPU_SIM_CHIP="ideal")
def test_the_ideal_chip_takes_any_format():
    assert values(ones(4, 8) @ cast(ones(8, 1))) == {8}
    assert values(torch.nansum(cast(ones(4, 4)))) == {16}


@isolated()
def test_a_format_ends_with_its_storage_and_is_not_saved():
    for _ in range(50):
        private = cast(ones(64, 64))
        del private
        assert torch.npu.memory_allocated() == 0
        assert format_of(ones(64, 64)) == ND
    file = io.BytesIO()
    torch.save(cast(ones(4, 4)), file)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    assert (format_of(loaded), values(loaded)) == (ND, {1})
