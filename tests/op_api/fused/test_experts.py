"""npu_grouped_matmul, npu_moe_token_permute and npu_moe_token_unpermute."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from support.fused import FLOATS, assert_matches, assert_near, npu, randn

grouped = npu.npu_grouped_matmul
SIZES, ENDS = [2, 0, 3], [2, 2, 5]


def longs(values):
    return torch.tensor(values).npu()


def products(xs, weights, biases=(0, 0, 0)):
    wide = [[torch.as_tensor(t).cpu().double() for t in each] for each in (xs, weights, biases)]
    return [x @ weight + bias for x, weight, bias in zip(*wide, strict=True)]


def assert_all_near(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert_near(one, other)


def test_separate_groups():
    xs = [randn(2, 3), randn(2, 1, 4, 5), randn(0, 2)]
    weights, biases = [randn(3, 4), randn(2, 5).t(), randn(2, 1)], [randn(4), randn(2), randn(1)]
    expected = products(xs, weights, biases)
    assert_all_near(grouped(xs, weights, bias=biases, group_type=-1), expected)
    assert_all_near(grouped.List(xs, weights, bias=biases), expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("split_item", range(4))
@pytest.mark.parametrize("form", ["ends", "sizes", "stacked", "python list"])
def test_groups_of_rows(form, split_item, dtype):
    x, weight = randn(5, 4, dtype=dtype), randn(3, 6, 4, dtype=dtype).mT
    bias = randn(3, 6, dtype=dtype if dtype == torch.float16 else torch.float32)
    options = {
        "sizes": {"group_list": longs(SIZES), "group_list_type": 1, "group_type": 0},
        "python list": {"group_list": ENDS, "group_list_type": 1},
    }.get(form, {"group_list": longs(ENDS), "group_type": 0})
    weights, biases = ([weight], [bias]) if form == "stacked" else (list(weight), list(bias))
    actual = grouped([x], weights, bias=biases, split_item=split_item, **options)
    expected = products(x.split(SIZES), weight, bias)
    assert actual[0].dtype == dtype
    assert_all_near(actual, expected if split_item < 2 else [torch.cat(expected)])


@pytest.mark.parametrize("group_list", [None, ENDS])
def test_separate_inputs_into_one_result_of_another_dtype(group_list):
    xs, weights = randn(5, 4).half().split(SIZES), list(randn(3, 4, 6).half())
    options = {"split_item": 3, "group_type": 0, "output_dtype": torch.float32}
    actual = grouped(xs, weights, group_list=group_list, **options)
    assert actual[0].dtype == torch.float32
    assert_all_near(actual, [torch.cat(products(xs, weights))])


def test_groups_of_columns_give_the_weights_gradient():
    x, grad = randn(5, 4), randn(5, 6)
    actual = grouped([x.t()], [grad], group_list=longs(ENDS), split_item=3, group_type=2)
    assert_all_near(actual, [torch.stack(products(x.t().split(SIZES, 1), grad.split(SIZES)))])


def test_rows_after_the_last_group_are_left_over():
    x, weight = randn(7, 4), randn(3, 4, 6)
    (y,) = grouped([x], [weight], group_list=longs(ENDS), split_item=2, group_type=0)
    assert y.shape == (7, 6)
    assert_near(y[:5], torch.cat(products(x[:5].split(SIZES), weight)))


def test_grouped_matmul_has_no_gradient():
    (y,) = grouped([randn(2, 3)], [randn(3, 4).requires_grad_()], group_type=-1)
    with pytest.raises(RuntimeError, match="npu_grouped_matmul has no gradient"):
        y.sum().backward()


def grouped_with(changes):
    arguments = {"x": [randn(5, 4)], "weight": [randn(3, 4, 6)], "group_list": longs(ENDS)}
    return grouped(**arguments | {"split_item": 3, "group_type": 0} | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda: {"group_type": None}, "group_type must be -1, 0 or 2, but got None"),
        (lambda: {"group_type": -1}, "group_type -1 needs"),
        (lambda: {"split_item": 4}, "split_item must be"),
        (lambda: {"act_type": 1}, "act_type must be 0"),
        (lambda: {"x": []}, "must not be empty"),
        (lambda: {"x": [randn(5, 3)]}, "cannot multiply"),
        (lambda: {"x": [randn(5, 4).half()]}, "first argument's dtype"),
        (lambda: {"weight": [randn(4, 6)] * 129}, "more than 128"),
        (lambda: {"weight": [randn(4, 6), randn(4, 6), randn(4, 5)]}, "same last size"),
        (lambda: {"bias": [randn(6)]}, "bias must have shape"),
        (lambda: {"bias": [randn(3, 6).half()]}, "bias of this dtype"),
        (lambda: {"group_list": None}, "needs one x and a group_list"),
        (lambda: {"group_list": ENDS}, "each weight must have rank 2"),
        (lambda: {"group_list": longs(ENDS).int()}, "int64"),
        (lambda: {"group_list": torch.tensor(ENDS)}, "same device"),
        (lambda: {"group_list": longs([2, 5])}, "has 2 groups, but weight has 3"),
        (lambda: {"group_list": longs([2, 1, 5])}, "group 1 a negative size"),
        (lambda: {"group_list": longs([2, 2**63 - 1, 1]), "group_list_type": 1}, "ends past"),
        (lambda: {"x": [randn(2, 4)] * 3, "weight": [randn(4, 6)] * 3}, "does not match the rows"),
        (lambda: {"x": [randn(4, 5)], "weight": [randn(5, 6)], "group_type": 2}, "not transposed"),
    ],
)
def test_bad_grouped_arguments(changes, message):
    with pytest.raises(RuntimeError, match=message):
        grouped_with(changes())


@pytest.mark.parametrize(
    "changes",
    [
        lambda: {"offset": [randn(3, 6)]},
        lambda: {"weight": [randn(3, 4, 6).byte()]},
        lambda: {"output_dtype": torch.uint8},
        lambda: {"group_list": longs([[0, 5]] * 3), "group_list_type": 2, "split_item": 0},
    ],
)
def test_the_simulators_limits(changes):
    with pytest.raises(NotImplementedError, match="limit of the simulator, not of the chip"):
        grouped_with(changes())


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(6,), (6, 3)])
@pytest.mark.parametrize("count", [None, 0, 4, 100, -2])
def test_permute(count, shape, dtype):
    experts = torch.randint(4, shape, dtype=torch.int32 if count else torch.int64)
    slots = sorted(range(experts.numel()), key=experts.flatten().tolist().__getitem__)
    sources = [slot // (experts.numel() // 6) for slot in slots][: count or None]
    tokens = randn(6, 5, dtype=dtype)

    def permute(tokens):
        return npu.npu_moe_token_permute(tokens, experts.npu(), count)

    assert_matches(lambda x: permute(x)[0], lambda x: x[sources], tokens)
    inverse = permute(tokens)[1]
    assert inverse.dtype == torch.int32
    assert inverse.tolist() == [slots.index(slot) for slot in range(len(slots))]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rows", [12, 9])
def test_unpermute(rows, dtype):
    order = torch.randperm(12, dtype=torch.int32)

    def gather(x):
        return torch.stack([x[row] if row < rows else torch.zeros(5) for row in order])

    def unpermute(x, probs=None):
        return npu.npu_moe_token_unpermute(x, order.npu(), probs)

    x = randn(rows, 5, dtype=dtype)
    assert_matches(unpermute, gather, x)
    assert_matches(
        unpermute, lambda x, p: (gather(x).view(4, 3, 5) * p[..., None]).sum(1), x, randn(4, 3)
    )


def test_unpermute_does_not_read_a_row_of_weight_zero():
    rows = torch.tensor([[2.0], [torch.nan]]).npu()
    order, probs = torch.tensor([0, 1, 1, 1]).int().npu(), torch.tensor([[0.5, 0], [0, 0]]).npu()
    assert npu.npu_moe_token_unpermute(rows, order, probs).tolist() == [[1], [0]]


def test_no_tokens():
    tokens, probs = randn(0, 4).requires_grad_(), randn(0, 2).requires_grad_()
    y = npu.npu_moe_token_unpermute(*npu.npu_moe_token_permute(tokens, probs.long()), probs)
    y.sum().backward()
    assert (y.shape, tokens.grad.shape, probs.grad.shape) == ((0, 4), (0, 4), (0, 2))
    assert npu.npu_moe_token_unpermute(tokens, longs([]).int(), randn(0, 2**40)).shape == (0, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, i: npu.npu_moe_token_permute(x[0], i), "tokens must have rank 2"),
        (lambda x, i: npu.npu_moe_token_permute(x, i[:2]), "T = 3"),
        (lambda x, i: npu.npu_moe_token_permute(x, i.float()), "int32 or int64"),
        (lambda x, i: npu.npu_moe_token_permute(x, i[:, None].expand(3, 513)), "above 512"),
        (lambda x, i: npu.npu_moe_token_permute(x, i, -4), "drops more than all"),
        (lambda x, i: npu.npu_moe_token_permute(x, i, padded_mode=True), "padded_mode"),
        (lambda x, i: npu.npu_moe_token_unpermute(x, i.long()), "int32 tensor of rank 1"),
        (lambda x, i: npu.npu_moe_token_unpermute(x, i + 1), "holds 3"),
        (lambda x, i: npu.npu_moe_token_unpermute(x, i, x), "probs must have shape"),
    ],
)
def test_bad_token_arguments(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(randn(3, 4), longs([2, 0, 1]).int())


@pytest.mark.parametrize("symbolic", [False, True])
def test_grouped_matmul_refuses_fake_tensors_as_it_does_real_ones(symbolic):
    x, weight, groups = randn(4, 8), randn(2, 8, 3), torch.tensor([1, 4]).npu()
    with FakeTensorMode(shape_env=ShapeEnv() if symbolic else None) as mode:
        x, weight, groups = map(mode.from_tensor, (x, weight, groups))
        options = {"group_list": groups, "split_item": 2, "group_type": 0}
        assert npu.npu_grouped_matmul([x], [weight], **options)[0].shape == (4, 3)
        with pytest.raises(RuntimeError, match="cannot multiply an x of shape"):
            npu.npu_grouped_matmul([x], [weight.mT], **options)
        with pytest.raises(RuntimeError, match="an integer x needs a scale"):
            npu.npu_grouped_matmul([x.char()], [weight.char()], **options)


def test_unpermute_keeps_its_rows_only_for_the_gradient_of_probs():
    rows, order = randn(4, 8).requires_grad_(), torch.tensor([2, 0, 3, 1]).int().npu()
    for probs, kept in [(None, []), (randn(2, 2), [(4, 8), (2, 2)])]:
        saved = npu.npu_moe_token_unpermute(rows, order, probs).grad_fn.saved_tensors
        assert [each.shape for each in saved if each is not None and each is not order] == kept
