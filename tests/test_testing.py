"""assert_parity must pass what is equal, and say where anything else differs."""

import pytest
import torch

from torchnpu_sim.testing import assert_parity


def nested(layout, requires_grad=False):
    parts = [torch.randn(2, 3), torch.randn(0, 3), torch.randn(4, 3)]
    return torch.nested.nested_tensor(parts, layout=layout, requires_grad=requires_grad)


def failure(*args, **kwargs):
    with pytest.raises(AssertionError) as caught:
        assert_parity(*args, **kwargs)
    return str(caught.value)


def received(*args, **kwargs):
    """The arguments of the CPU call and of the npu call."""
    calls = []
    assert_parity(lambda *copies: calls.append(copies), *args, **kwargs)
    assert [call[0].device.type for call in calls] == ["cpu", "npu"]
    return calls


def wrong_gradient_on_npu(x):
    y = x.clone()
    if not y.is_cpu:
        y.register_hook(lambda grad: grad.flip(0))
    return y


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.t(),
        lambda x: x[1:, ::2],
        lambda x: x[0].expand(3, 6),
        lambda x: x[:0],
        lambda x: x[1, 1],
        lambda x: x.double(),
        lambda x: x.to(torch.complex64).mul(1j).conj(),
        lambda x: x.to(torch.complex64).mul(1j).conj().imag,
        lambda x: x.npu().t(),
    ],
)
def test_copies_keep_values_dtype_and_strides(view):
    original = view(torch.randn(4, 6))
    for (copy,) in received(original):
        assert torch.equal(copy.cpu(), original.cpu())
        for fact in ("stride", "storage_offset", "is_conj", "is_neg"):
            assert getattr(copy, fact)() == getattr(original, fact)()
        assert copy.dtype == original.dtype


def test_copies_share_what_the_originals_share():
    x = torch.zeros(4)
    for first, again, tail in received(x, x, x[2:]):
        assert first is again
        tail.fill_(1)
        assert first.tolist() == [0, 0, 1, 1]
    assert x.tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_nested_copies_keep_their_strides(layout):
    original = nested(layout).transpose(1, 2)
    for (copy,) in received(original):
        assert copy.layout == layout
        for ours, theirs in zip(copy.unbind(), original.unbind(), strict=True):
            assert ours.stride() == theirs.stride()
            assert torch.equal(ours.cpu(), theirs)


def test_jagged_inputs_that_share_offsets_can_be_added():
    x = nested(torch.jagged)
    assert_parity(torch.add, x, x * 2)


def test_pytrees_and_keywords_reach_the_function():
    def fn(batch, *, scale):
        return {"sum": (batch["x"][0] + batch["x"][1]) * scale, "rest": [None, "text", 3]}

    x = torch.randn(3, requires_grad=True)
    assert_parity(fn, {"x": [x, torch.randn(3)]}, scale=torch.randn(3))
    assert x.grad is None


def test_the_message_names_the_output_and_the_elements():
    def fn(x):
        y = x.clone()
        if not x.is_cpu:
            y[1, 2] = 7
        return x, {"y": y}

    message = failure(fn, torch.zeros(2, 3))
    assert "output[1]['y']: " in message
    assert "Mismatched elements: 1 / 6" in message
    assert "at (1, 2): 7.0 on npu:0, but 0.0 on the CPU" in message
    assert "output[0]" not in message


@pytest.mark.parametrize(
    ("on_npu", "on_cpu", "expected"),
    [
        (lambda x: x.cpu(), lambda x: x, "output: is on cpu, not on npu:0"),
        (lambda x: x.to("npu:1"), lambda x: x, "output: is on npu:1, not on npu:0"),
        (lambda x: x.half(), lambda x: x, "torch.float16 tensor of shape (2,) on npu:0"),
        (lambda x: x[None], lambda x: x, "shape (1, 2) on npu:0"),
        (lambda x: (x,), lambda x: (x, x), "output[1]: only on the CPU"),
        (lambda x: None, lambda x: x, "output: None on npu:0"),
        (lambda x: 1.5, lambda x: 1.25, "output: 1.5 on npu:0, but 1.25 on the CPU"),
        (lambda x: "a", lambda x: "b", "output: 'a' on npu:0, but 'b' on the CPU"),
        (lambda x: x.long() + 2**60, lambda x: x.long() + 2**60 + 1, f"at (0,): {2**60 + 1} on"),
        (lambda x: x.mul_(2) / 2, lambda x: x * 1, "args[0] after the call: "),
    ],
)
def test_each_kind_of_difference_is_found(on_npu, on_cpu, expected):
    assert expected in failure(on_npu, torch.ones(2), reference=on_cpu)


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_nested_outputs_and_gradients_are_compared_by_part(layout):
    x = nested(layout, requires_grad=True)
    assert_parity(lambda x: x * 2, x)
    assert "output, part 2: " in failure(lambda x: x * 2, x, reference=lambda x: x * 3)
    message = failure(torch.clone, x, reference=lambda x: x * 2 + x.detach() * -1)
    assert "gradient of args[0], part 0: " in message


def test_a_gradient_in_the_wrong_order_is_found():
    x = torch.randn(5, requires_grad=True)
    assert "gradient of args[0]: " in failure(wrong_gradient_on_npu, x)
    assert_parity(wrong_gradient_on_npu, x, check_grad=False)


def test_gradients_of_an_in_place_function():
    x = torch.tensor([1.0, -2.0], requires_grad=True) * 1
    assert_parity(torch.relu_, x)
    assert x.tolist() == [1, -2]
    assert "gradient of args[0]" in failure(lambda x: x.copy_(wrong_gradient_on_npu(x * 1)), x)


def test_a_lost_gradient_is_found():
    x, y = torch.randn(2, requires_grad=True), torch.randn(2, requires_grad=True)
    assert "output.requires_grad: False" in failure(torch.detach, x, reference=torch.clone)
    message = failure(lambda x, y: x + y.detach(), x, y, reference=torch.add)
    assert "gradient of args[1]: None on npu:0" in message


def test_tolerances():
    x = torch.tensor([1.0, float("nan"), float("inf")])
    assert_parity(lambda x: x + 1e-6, x, reference=torch.clone)
    assert_parity(lambda x: x + 0.01, x, reference=torch.clone, rtol=0, atol=0.02)
    message = failure(lambda x: x + 1e-6, x, reference=torch.clone, rtol=0, atol=0)
    assert "at (0,)" in message
    assert "at (1,)" not in message
    with pytest.raises(ValueError, match="both rtol and atol"):
        assert_parity(torch.clone, x, rtol=0.1)


def test_modules_are_copied_and_their_gradients_and_buffers_compared():
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    x = torch.randn(4, 3)
    assert_parity(model, x)
    assert model[0].weight.is_cpu
    assert model[1].num_batches_tracked == 0
    message = failure(lambda model, x: wrong_gradient_on_npu(model(x)), model, x)
    assert "gradient of args[0].0.weight: " in message


def test_another_device():
    assert received(torch.ones(1), device="npu:1")[1][0].device == torch.device("npu:1")


def test_the_random_state_is_left_alone():
    x = torch.randn(3, requires_grad=True)
    state = torch.get_rng_state()
    assert_parity(torch.sin, x)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_check_that_cannot_fail_is_refused():
    with pytest.raises(ValueError, match="nothing to compare"):
        assert_parity(lambda: None)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32, torch.bool], ids=str)
def test_reading_uninitialised_memory_never_passes(dtype):
    x = torch.ones(64, dtype=dtype)
    for _ in range(10):  # whatever earlier calls have left behind
        assert "output" in failure(torch.empty_like, x)
        assert "output" in failure(
            lambda x: x.new_empty(0).resize_(64), x, reference=torch.zeros_like
        )
    assert_parity(lambda x: torch.empty_like(x).copy_(x), x)


def test_a_gradient_from_uninitialised_memory_never_passes():
    class Forgetful(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, grad: grad * 2 + torch.empty_like(grad) * 0)

    assert "gradient of args[0]" in failure(Forgetful.apply, torch.ones(8, requires_grad=True))


def narrow(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype).requires_grad_()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_accumulating_in_float32_is_no_difference(dtype):
    x = narrow(6, 4, 24, 24, dtype=dtype)
    attention = torch.nn.functional.scaled_dot_product_attention
    assert_parity(attention, x, x, x)
    assert_parity(torch.inference_mode()(attention), x, x, x, rtol=0, atol=0)
    assert_parity(torch.nn.Conv2d(4, 8, 3, dtype=dtype), x)
    assert_parity(torch.nn.TransformerEncoderLayer(24, 2, 64, dropout=0, dtype=dtype), x[0])


def test_a_kernel_may_be_more_exact_than_its_reference_but_not_wrong():
    def running_sum(x):
        return sum(x.unbind(), x.new_zeros(()))

    x = narrow(500, 8)
    assert_parity(lambda x: x.sum(0), x, reference=running_sum)
    assert "output" in failure(lambda x: x.sum(0) * 1.05, x, reference=running_sum)

    def one_wrong_element(a, b):
        product = a @ b
        product[3, 5] += 0 if product.is_cpu else 1
        return product

    assert "at (3, 5)" in failure(one_wrong_element, narrow(64, 64), narrow(64, 64))
