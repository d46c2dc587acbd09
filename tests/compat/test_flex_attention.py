"""flex_attention on an npu gives the values of the CPU's scaled_dot_product_attention."""

import pytest
import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention as sdpa

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without")


def with_gradients(attend, inputs):
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    result = attend(*inputs)
    return [t.cpu() for t in (result, *torch.autograd.grad(result.square().sum(), inputs))]


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_mask_a_bias_and_grouped_heads(is_compiled):
    inputs = [torch.randn(2, 8, heads, 16).transpose(1, 2) for heads in (4, 2, 2)]
    flex = torch.compile(flex_attention, fullgraph=True) if is_compiled else flex_attention
    causal = create_block_mask(lambda b, h, q, k: q >= k, None, None, 8, 8, device="npu")
    distance = torch.arange(8.0) - torch.arange(8.0)[:, None]
    bias = (distance / 4).masked_fill(distance > 0, -torch.inf)

    def on_npu(*qkv):
        return flex(*qkv, lambda s, b, h, q, k: s + (k - q) / 4, causal, enable_gqa=True)

    actual = with_gradients(on_npu, [tensor.npu() for tensor in inputs])
    expected = with_gradients(lambda *qkv: sdpa(*qkv, bias, enable_gqa=True), inputs)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def test_autocast_lowers_the_operands():
    x = torch.randn(1, 2, 8, 16)
    with torch.autocast("npu", torch.bfloat16):
        actual = flex_attention(x.npu(), x.npu(), x.npu())
    torch.testing.assert_close(actual.cpu(), sdpa(x, x, x).bfloat16(), atol=0.03, rtol=0.03)


def test_other_devices_keep_torchs_check():
    x = torch.ones(1, 1, 2, 4, requires_grad=True)
    with pytest.raises(NotImplementedError, match="backward on CPU"):
        flex_attention(x, x, x)
    with pytest.raises(ValueError, match="same device"):
        flex_attention(x.npu(), x, x)
