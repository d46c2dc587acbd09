"""Nested, jagged and sparse tensors, and the layers that take paths of their own on a device."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_map_only

from support import without_chip_rules

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def plain(tree):
    """Any tensors as dense CPU ones."""

    def convert(tensor):
        if tensor.is_nested:
            return [part.cpu() for part in tensor.detach().unbind()]
        return tensor.detach().cpu().to_dense()

    return tree_map_only(torch.Tensor, convert, tree)


@without_chip_rules
def assert_same(function, **tolerances):
    """`function(put)` must give the same, whether `put` leaves CPU tensors or moves them to npu."""
    results = []
    for device in ("npu", "cpu"):
        torch.manual_seed(0)
        results.append(function(lambda value, device=device: value.to(device)))
    first = torch.utils._pytree.tree_leaves(results[0])[0]
    assert not isinstance(first, torch.Tensor) or first.device.type == "npu"
    torch.testing.assert_close(*plain(results), **tolerances)


def ragged(put, layout=torch.strided, shape=(4,)):
    parts = [torch.randn(n, *shape) for n in (2, 5, 3)]
    return put(torch.nested.nested_tensor(parts, layout=layout))


UNARY = "abs cos sin sqrt neg sgn tanh relu isnan isinf isposinf isneginf logical_not clone detach"
NESTED = {
    **{name: lambda x, put, name=name: getattr(x.abs(), name)() for name in UNARY.split()},
    "in_place": lambda x, put: F.silu(x, inplace=True).relu_(),
    "fill": lambda x, put: (x.clone().fill_(2), x.clone().zero_(), torch.ones_like(x)),
    "arithmetic": lambda x, put: (x + x, x - x * 2, x / 3, x / x, x > 0, x >= 0, x == 0),
    "activations": lambda x, put: (F.gelu(x), F.silu(x), x.softmax(-1), F.dropout(x, 0.0)),
    "masks": lambda x, put: x.masked_fill(x > 0, 7),
    "linear": lambda x, put: F.linear(x, put(torch.randn(6, 4)), put(torch.randn(6))),
    "layer_norm": lambda x, put: F.layer_norm(x, (4,), put(torch.randn(4)), put(torch.randn(4))),
    "products": lambda x, put: (
        x @ put(torch.nested.nested_tensor([torch.randn(4, 2)] * 3))
        if x.layout == torch.strided
        else x @ put(torch.randn(4, 2))
    ),
    "views": lambda x, put: (x.transpose(1, 2).contiguous(), x.unsqueeze(-1), x[1], x.chunk(2, -1)),
    "sum": lambda x, put: x.sum(-1, keepdim=True),
    "cat": lambda x, put: torch.cat([x, x], -1),
    "cast": lambda x, put: x.half(),
    "embedding": lambda x, put: F.embedding(
        (ragged(put, x.layout, ()) > 0).long(), put(torch.randn(2, 3))
    ),
}


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged], ids=str)
@pytest.mark.parametrize("name", NESTED)
def test_nested_operators(name, layout):
    assert_same(lambda put: NESTED[name](ragged(put, layout), put))


def test_every_nested_kernel_of_the_cpu_has_an_npu_kernel():
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    on_cpu = [
        op for op in torch._C._dispatch_get_all_op_names() if has_kernel(op, "NestedTensorCPU")
    ]
    assert len(on_cpu) >= 100
    assert [op for op in on_cpu if not has_kernel(op, "NestedTensorPrivateUse1")] == []


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged], ids=str)
def test_nested_attention(layout):
    def run(put):
        heads = ragged(put, layout, (2, 8)).transpose(1, 2)
        heads = heads.contiguous() if layout == torch.strided else heads
        return F.scaled_dot_product_attention(heads, heads, heads)

    assert_same(run)


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged], ids=str)
def test_nested_gradients(layout):
    def run(put):
        x = ragged(put, layout).requires_grad_()
        weight = put(torch.randn(6, 4)).requires_grad_()
        result = F.gelu(F.linear(F.layer_norm(x, (4,), *put(torch.randn(2, 4))), weight))
        loss = result.softmax(-1).to_padded_tensor(0.0).square().sum()
        return result, torch.autograd.grad(loss, (x, weight))

    assert_same(run)


def test_transformer_encoder_builds_nested_tensors_from_a_padding_mask():
    def run(put):
        encoder = put(nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, batch_first=True), 2))
        padding = torch.arange(5) >= torch.tensor([[5], [2], [3]])
        with torch.no_grad():
            return encoder.eval()(put(torch.randn(3, 5, 8)), src_key_padding_mask=put(padding))

    assert_same(run)


def sparse(put, layout):
    blocks = {"blocksize": (2, 2)} if layout in (torch.sparse_bsr, torch.sparse_bsc) else {}
    return put(torch.randn(4, 4).relu()).to_sparse(layout=layout, **blocks)


SPARSE_LAYOUTS = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr]
SPARSE = {
    "moves": lambda x, put: (put(x.cpu()), x.clone(), x.half(), copy.copy(x), x.t(), x._nnz()),
    "in_place": lambda x, put: (x.clone().mul_(2).neg_(), x.clone().zero_(), x.clone().copy_(x)),
    "through_values": lambda x, put: (x, x.values().fill_(3)),
    "dense": lambda x, put: (x.to_dense(), x.sum(), put(torch.randn(4, 4)).sparse_mask(x)),
}
SPARSE_PRODUCTS = {
    "out": lambda x, put: torch.sin(x, out=torch.empty_like(x)),
    "add": lambda x, put: (x + x, put(torch.ones(4, 4)) + x, x.clone().add_(sparse(put, x.layout))),
    "mm": lambda x, put: (x @ put(torch.randn(4, 3)), x @ put(torch.randn(4)), x * x, x @ x),
    "gradient": lambda x, put: torch.autograd.grad(
        torch.sparse.mm(x.requires_grad_(), put(torch.randn(4, 3))).sum(), x
    ),
}


@pytest.mark.parametrize("layout", SPARSE_LAYOUTS, ids=str)
@pytest.mark.parametrize("name", SPARSE)
def test_sparse_operators(name, layout):
    assert_same(lambda put: SPARSE[name](sparse(put, layout), put))


@pytest.mark.parametrize("layout", SPARSE_LAYOUTS[:2], ids=str)
@pytest.mark.parametrize("name", SPARSE_PRODUCTS)
def test_sparse_arithmetic(name, layout):
    assert_same(lambda put: SPARSE_PRODUCTS[name](sparse(put, layout), put))


def test_sparse_constructors_and_embedding_gradients():
    def run(put):
        indices, values = put(torch.tensor([[0, 1, 1]])), put(torch.randn(3))
        coo = torch.sparse_coo_tensor(indices, values, (4,), check_invariants=True).coalesce()
        csr = torch.sparse_csr_tensor(
            put(torch.tensor([0, 1, 3])),
            put(torch.tensor([0, 0, 1])),
            values,
            check_invariants=True,
        )
        table = put(nn.Embedding(5, 2, sparse=True))
        table(indices).sum().backward()
        assert "sparse_coo" in str(coo)
        return coo, torch.sparse.softmax(coo, 0), csr, table.weight.grad

    assert_same(run)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize("bias", [False, True])
def test_recurrent_layers_on_packed_sequences(kind, bias):
    def run(put):
        layer = put(kind(3, 5, num_layers=2, bidirectional=True, bias=bias))
        x = put(torch.randn(6, 3, 3)).requires_grad_()
        packed = nn.utils.rnn.pack_padded_sequence(x, [4, 6, 2], enforce_sorted=False)
        output, state = layer(packed)
        padded, _ = nn.utils.rnn.pad_packed_sequence(output)
        loss = padded.square().sum() + state[-1].sum()
        return padded, state, torch.autograd.grad(loss, [x, *layer.parameters()])

    assert_same(run)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.float16], ids=str)
def test_jagged_reductions_pad_with_the_dtypes_limits(dtype):
    def run(put):
        values = torch.arange(10).view(5, 2).to(dtype)
        nested = put(torch.nested.nested_tensor([values[:1], values[:3]], layout=torch.jagged))
        return nested.amax(1), nested.amin(1), nested.to_padded_tensor(-1)

    assert_same(run)


@pytest.mark.parametrize("layout", SPARSE_LAYOUTS[:2], ids=str)
def test_sparse_tensors_on_another_device_than_the_current_one(layout):
    dense = torch.eye(2)
    moved = dense.to_sparse(layout=layout).to("npu:1")
    made = [moved, moved.clone(), torch.zeros_like(moved), dense.npu(1).to_sparse(layout=layout)]
    assert {tensor.device.index for tensor in made} == {1}
    assert torch.equal(moved.to_dense().cpu(), dense)
    moved.record_stream(torch.npu.Stream(1))


def test_nested_dropout_uses_the_devices_generator():
    nested = ragged(torch.Tensor.npu)
    cpu_state = torch.get_rng_state()
    results = []
    for _ in range(2):
        torch.npu.manual_seed(1)
        results.append(without_chip_rules(F.dropout)(nested).values())
    assert torch.equal(*results)
    assert (results[0] == 0).any()
    assert torch.equal(torch.get_rng_state(), cpu_state)


def test_composites_that_read_host_pointers():
    def run(put):
        x = put(torch.randn(8))
        reshaped = torch._reshape_from_tensor(x, put(torch.tensor([2, 4])))
        return reshaped, torch.choose_qparams_optimized(x, 8, 4, 0.5, 4)

    assert_same(run)
    layer, data = nn.GRU(2, 2).npu(), torch.ones(1, 2, device="npu")
    arguments = (data[None], layer._flat_weights, True, 1, 0.0, False, False)
    with pytest.raises(RuntimeError, match="batch_sizes must be on the CPU"):
        torch.gru(data, torch.tensor([1], device="npu"), *arguments)
