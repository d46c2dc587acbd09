import math

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from support import assert_bit_equal, isolated
from torchnpu_sim import report
from torchnpu_sim.testing import assert_parity

DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
]
RAGGED = [(2, 3), (3, 4), (1, 5)]
RFC_CASES = {
    "aligned": ([(32, 32)] * 3, torch.float32, 0.0, None),
    "unaligned": ([(5, 7)] * 3, torch.float32, 0.0, None),
    "half": ([(32, 16)] * 2, torch.float16, 0.0, None),
    "padding": ([(4, 6)] * 3, torch.float32, 1.5, None),
    "output_size": ([(4, 6)] * 2, torch.float32, 0.0, [3, 8, 8]),
    "3d": ([(2, 3, 4)] * 2, torch.float32, 0.0, None),
    "ragged": (RAGGED, torch.float32, 0.0, None),
    "ragged_padding": (RAGGED, torch.float32, 0.5, None),
    "1d": ([(3,), (5,), (7,)], torch.float32, 0.0, None),
}

pad = torch.nested.to_padded_tensor


def parts_of(shapes, dtype=torch.float32):
    return [
        (torch.arange(math.prod(shape)) + 7 * i + 1).reshape(shape).to(dtype)
        for i, shape in enumerate(shapes)
    ]


def twins(parts, **options):
    make = torch.nested.nested_tensor
    return make(parts, device="npu", **options), make(parts, **options)


def generic(nested, padding, output_size=None):
    """ATen's generic implementation, which is the CPU's kernel, run on the tensor as it is."""
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.NestedTensorCPU)
    return torch.ops.aten.to_padded_tensor.default.redispatch(keys, nested, padding, output_size)


@pytest.mark.parametrize("case", RFC_CASES)
def test_rfc_cases(case):
    shapes, dtype, padding, output_size = RFC_CASES[case]
    nested = torch.nested.nested_tensor(parts_of(shapes, dtype))
    assert_parity(pad, nested, padding, output_size, rtol=0, atol=0)


@st.composite
def batches(draw):
    rank = draw(st.integers(1, 5))
    # Regular axes take the kernel's folded path.
    axes = [draw(st.sampled_from([st.integers(0, 4), st.just(2)])) for _ in range(rank)]
    shapes = draw(st.lists(st.tuples(*axes), min_size=1, max_size=5))
    assume(any(map(math.prod, shapes)))
    tight = [len(shapes), *map(max, zip(*shapes, strict=True))]
    roomy = [size + draw(st.integers(0, 2)) for size in tight]
    return shapes, draw(st.sampled_from([None, roomy]))


PADDINGS = st.sampled_from([0.0, -0.0, 1.5, -1.5, 127.5, 255.9, 1e5, 1e39, math.inf, math.nan])


@given(batches(), st.sampled_from(DTYPES), PADDINGS)
def test_equals_the_cpu_and_the_generic_implementation(batch, dtype, padding):
    shapes, output_size = batch
    on_npu, on_cpu = twins(parts_of(shapes, dtype))
    try:
        expected = pad(on_cpu, padding, output_size)
    except RuntimeError:
        with pytest.raises(RuntimeError, match="without overflow"):
            pad(on_npu, padding, output_size)
    else:
        assert_bit_equal(pad(on_npu, padding, output_size), expected)
        assert_bit_equal(generic(on_npu, padding, output_size), expected)


@pytest.mark.parametrize("inner", [(), (33,), (3, 17)], ids=str)
@pytest.mark.parametrize("padding", [0.0, 2.5])
def test_batches_that_threads_share(inner, padding):
    lengths = torch.randint(0, 900, (61,)).tolist()
    shapes = [(n, *(size - i % 2 for size in inner)) for i, n in enumerate(lengths)]
    on_npu, on_cpu = twins([torch.randn(shape) for shape in shapes])
    assert_bit_equal(pad(on_npu, padding), pad(on_cpu, padding))


@given(
    st.lists(st.integers(0, 70), min_size=1, max_size=9).filter(any),
    st.sampled_from([torch.uint8, torch.float16, torch.float32, torch.complex128]),
)
def test_short_slabs_of_every_length(lengths, dtype):
    on_npu, on_cpu = twins(parts_of([(n,) for n in lengths], dtype))
    size = [len(lengths) + 1, max(lengths)]
    assert_bit_equal(pad(on_npu, 3.0, size), pad(on_cpu, 3.0, size))


@pytest.mark.parametrize(
    "dtype", [torch.uint16, torch.uint32, torch.uint64, torch.float8_e4m3fn, torch.complex32]
)
def test_dtypes_that_only_a_cast_reaches(dtype):
    _, on_cpu = twins(parts_of(RAGGED))
    assert_bit_equal(pad(on_cpu.to(dtype).npu(), 2.0), pad(on_cpu, 2.0).to(dtype))


def test_the_generic_implementation_never_copies_to_the_host():
    nested, _ = twins(parts_of(RAGGED))
    report(clear=True)
    assert generic(nested, 0.5).device.type == "npu"
    assert report().findings == ()


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged], ids=str)
def test_every_route_to_the_device_and_back(layout):
    parts = parts_of([(2, 3), (4, 3), (1, 3)])
    on_cpu = torch.nested.nested_tensor(parts, layout=layout)
    routes = [
        torch.nested.nested_tensor(parts, layout=layout, device="npu"),
        torch.nested.as_nested_tensor([part.npu() for part in parts], layout=layout),
        on_cpu.to("npu"),
        on_cpu.to("npu:1"),
    ]
    for nested in routes:
        padded = pad(nested, -1.0)
        assert padded.device == nested.device
        assert_bit_equal(padded, pad(on_cpu, -1.0))
        assert "npu" in repr(nested) or layout == torch.jagged
        assert nested.cpu().device.type == "cpu"
        assert torch.equal(pad(nested.cpu(), 0.0), pad(on_cpu, 0.0))
        for ours, theirs in zip(nested.unbind(), parts, strict=True):
            assert_bit_equal(ours, theirs)
        assert_bit_equal(nested.values(), on_cpu.values())


def test_a_dense_tensor_as_a_nested_one():
    dense = torch.randn(3, 4, 2)
    assert_bit_equal(pad(torch.nested.as_nested_tensor(dense.npu()), 0.0), dense)


def test_sizes_stay_on_the_cpu():
    sizes = twins(parts_of(RAGGED))[0]._nested_tensor_size()
    assert sizes.device.type == "cpu"
    assert sizes.tolist() == [list(shape) for shape in RAGGED]


def test_no_parts():
    padded = pad(torch.nested.nested_tensor([], device="npu"), 0.0)
    assert (padded.shape, padded.device.type) == ((0,), "npu")


@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(0, 11), st.booleans())
def test_jagged_operators_equal_the_cpu(lengths, max_length, with_features):
    offsets = torch.tensor([0, *lengths]).cumsum(0)
    values = torch.randn(sum(lengths), *([2, 3] if with_features else []))
    to_padded = torch.ops.aten._jagged_to_padded_dense_forward
    padded = to_padded(values.npu(), [offsets.npu()], [max_length], 0.5)
    assert_bit_equal(padded, to_padded(values, [offsets], [max_length], 0.5))

    kept = torch.tensor([i < max_length for n in lengths for i in range(n)], dtype=torch.bool)
    values[~kept] = 0
    assert_bit_equal(
        torch.ops.aten._padded_dense_to_jagged_forward(padded, [offsets.npu()]), values
    )


@pytest.mark.parametrize("offsets", [[0, 9], [-1, 2], [3, 1], [0, 2**62]], ids=str)
def test_bad_jagged_offsets(offsets):
    values, offsets = torch.ones(4, 2).npu(), torch.tensor(offsets).npu()
    with pytest.raises(RuntimeError, match="offsets must ascend within"):
        torch.ops.aten._jagged_to_padded_dense_forward(values, [offsets], [3])


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged], ids=str)
@pytest.mark.parametrize("output_size", [None, [2, 8, 6], [3, 8, 8]], ids=str)
def test_gradients_crop_each_slab(layout, output_size):
    leaves = [torch.randn(n, 6, device="npu", requires_grad=True) for n in (4, 2)]
    padded = pad(torch.nested.as_nested_tensor(leaves, layout=layout), 1.0, output_size)
    weights = torch.randn(padded.shape)
    padded.backward(weights.npu())
    for slab, leaf in zip(weights, leaves, strict=False):
        assert_bit_equal(leaf.grad, slab[: len(leaf), :6])


def test_gradcheck_twice():
    leaves = [
        p.to("npu", torch.float64).requires_grad_() for p in parts_of([(2, 1), (0, 3), (1, 2)])
    ]

    def padded(*parts):
        return pad(torch.nested.as_nested_tensor(list(parts)), 2.0, [4, 3, 3])

    assert torch.autograd.gradcheck(padded, leaves)
    nested = torch.nested.as_nested_tensor(leaves).detach().requires_grad_()
    weights = torch.randn(4, 3, 3, dtype=torch.float64, device="npu", requires_grad=True)
    (first,) = torch.autograd.grad(pad(nested, 2.0, [4, 3, 3]), nested, weights, create_graph=True)
    (second,) = torch.autograd.grad(first, weights, nested.detach())
    assert_bit_equal(second, pad(nested.detach().cpu(), 0.0, [4, 3, 3]))


@pytest.mark.parametrize(
    ("shapes", "dtype", "arguments", "message"),
    [
        (RAGGED, torch.float32, (0.0, [3, 2, 5]), "Truncation is not supported"),
        (RAGGED, torch.float32, (0.0, [2, 3, 5]), "Truncation is not supported"),
        (RAGGED, torch.float32, (0.0, [3, -1, 5]), "Truncation is not supported"),
        (RAGGED, torch.float32, (0.0, [3, 5]), "Length of output_size does not match"),
        (RAGGED, torch.float32, (0.0, []), "Length of output_size does not match"),
        (RAGGED, torch.float32, (0.0, [2**40] * 3), "overflow"),
        (RAGGED, torch.float32, (0.0, [2**15] * 3), "out of memory"),
        (RAGGED, torch.uint8, (-1.0,), "without overflow"),
        (RAGGED, torch.float16, (1e5,), "without overflow"),
        (RAGGED, torch.int32, (math.nan,), "without overflow"),
        ([(), ()], torch.float32, (0.0,), "0-d parts"),
        ([(0, 2), (3, 0)], torch.float32, (0.0,), "non-zero numel"),
    ],
)
def test_bad_input(shapes, dtype, arguments, message):
    nested, _ = twins(parts_of(shapes, dtype))
    with pytest.raises(RuntimeError, match=message):
        pad(nested, *arguments)


def test_tensors_that_are_not_packed_parts():
    nested, _ = twins(parts_of(RAGGED))
    with pytest.raises(RuntimeError, match="only supports contiguous"):
        pad(nested.transpose(1, 2), 0.0)
    assert pad(nested.transpose(1, 2).contiguous(), 0.0).shape == (3, 5, 3)
    with pytest.raises(NotImplementedError, match="takes a nested tensor"):
        pad(torch.ones(2, device="npu"), 0.0)
    rows = torch.arange(12.0, device="npu").view(4, 3)[1:3]
    with pytest.raises(
        RuntimeError, match=r"6 elements, but their storage has 12; .* list of parts"
    ):
        pad(torch.nested.as_nested_tensor(rows), 0.0)
    for whole in (rows.clone(), list(rows)):
        assert pad(torch.nested.as_nested_tensor(whole), 0.0).tolist() == rows.tolist()
    with pytest.raises(RuntimeError, match="list of parts"):
        pad(nested.narrow(0, 0, 2), 0.0)
    nested.untyped_storage().resize_(8)
    with pytest.raises(RuntimeError, match=r"storage has 2$"):
        pad(nested, 0.0)


@isolated()
def test_the_device_holds_only_the_output():
    nested, _ = twins([torch.ones(n % 100 + 1) for n in range(1000)])
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    padded = pad(nested, 0.0)
    assert padded.nbytes <= torch.npu.max_memory_allocated() - before <= padded.nbytes + 1024


class PadToLongest(torch.nn.Module):
    def forward(self, values, offsets, like):
        nested = torch.nested.nested_tensor_from_jagged(values, offsets)
        return nested.to_padded_tensor(-1.0, [offsets.shape[0] - 1, like.shape[0], values.shape[1]])


def jagged_inputs(lengths, width, device):
    offsets = torch.tensor([0, *lengths]).cumsum(0)
    values = torch.arange(sum(lengths) * 2.0).reshape(-1, 2)
    return values.to(device), offsets.to(device), torch.empty(width, device=device)


class PadValues(torch.nn.Module):
    """The operator behind PadToLongest, which is all that torch.export can take of it."""

    def forward(self, values, offsets, like):
        to_padded = torch.ops.aten._jagged_to_padded_dense_forward
        return to_padded(values, [offsets], [like.shape[0]], -1.0)


@pytest.mark.parametrize("how", ["compile", "export"])
def test_one_jagged_graph_serves_every_output_size(how):
    example = jagged_inputs([3, 1, 5], 7, "npu")
    if how == "compile":
        graph = torch.compile(PadToLongest(), backend="aot_eager", dynamic=True, fullgraph=True)
        graph(*example)
    else:
        shapes = [{0: torch.export.Dim.DYNAMIC}] * 3
        graph = torch.export.export(PadValues(), example, dynamic_shapes=shapes).module()
    with torch.compiler.set_stance("fail_on_recompile"):
        for lengths, width in (([2, 6, 3, 1], 9), ([4, 4, 5], 6)):
            expected = PadToLongest()(*jagged_inputs(lengths, width, "cpu"))
            assert_bit_equal(graph(*jagged_inputs(lengths, width, "npu")), expected)


def test_a_strided_nested_tensor_cannot_enter_a_graph():
    def padded(nested, like):
        return pad(nested, 0.0, [3, like.shape[0], 5])

    on_npu, on_cpu = twins(parts_of(RAGGED))
    like = torch.empty(4)
    with pytest.raises(torch._dynamo.exc.Unsupported, match=r"(?i)strided"):
        torch.compile(padded, backend="aot_eager", dynamic=True, fullgraph=True)(on_npu, like)
    eager_again = torch.compile(padded, backend="aot_eager", dynamic=True)
    assert_bit_equal(eager_again(on_npu, like), padded(on_cpu, like))
