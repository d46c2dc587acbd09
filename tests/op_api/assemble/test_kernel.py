import itertools
import re

import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from support import assert_bit_equal, bits, isolated
from torchnpu_sim import assemble, report, use_chip


def ones(*shape, **kwargs):
    return torch.ones(shape, **{"device": "npu", **kwargs})


def zeros(*shape, **kwargs):
    return torch.zeros(shape, **{"device": "npu", **kwargs})


def region(tile, offsets):
    return tuple(slice(o, o + n) for o, n in zip(offsets, tile.shape, strict=True))


def by_slices(items, out):
    """The reference: slice assignments on CPU copies, all made before the first write."""
    result = out.cpu()
    for tile, offsets in [(tile.cpu(), offsets) for tile, offsets in items]:
        result[region(tile, offsets)] = tile
    return result


def check(items, out, **kwargs):
    expected = by_slices(items, out)
    assert assemble(items, out, **kwargs) is None
    assert_bit_equal(out, expected)


def test_the_documents_example():
    x, out = ones(2, 2), zeros(4, 4)
    assert assemble(x, [0, 0], out) is None
    assert out.tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    assemble([(x, [0, 0]), (ones(2, 2), [2, 2])], out)
    assert out.tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]


def test_upstreams_device_vectors():
    source, out = ones(8, 32), zeros(8, 32)
    tiles = [source[:, at : at + 8] + 1 for at in (0, 8, 16, 24)]
    assemble(tiles[0], [0, 0], out)
    assemble(input=tiles[1], offsets=(0, 8), out=out, parallel=True)
    assemble(inputs=[(tiles[2], torch.Size([0, 16]))], out=out)
    assemble(([tiles[3], [False, numpy.int32(24)]],), out, True)
    assert out.tolist() == [[2] * 32] * 8

    out = torch.arange(24.0, device="npu")
    assemble([(ones(8) + 1, [0]), (ones(8) + 1, [8])], out)
    assert out.tolist() == [2] * 16 + list(range(16, 24))


DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
    *("float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn_x2"),
]


@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_keeps_its_bits(name):
    dtype = getattr(torch, name)
    raw = torch.randint(2 if name == "bool" else 256, (3, 3, dtype.itemsize), dtype=torch.uint8)
    tile = raw.npu().view(dtype).squeeze(2)
    out = zeros(4, 7, dtype.itemsize, dtype=torch.uint8)
    assemble([(tile, [0, 0]), (tile.T, [1, 4])], out.view(dtype).squeeze(2))
    expected = torch.zeros_like(out, device="cpu")
    expected[:3, :3], expected[1:, 4:] = raw, raw.transpose(0, 1)
    assert_bit_equal(out, expected)


@st.composite
def laid_out(draw, shape):
    """A random tensor whose axes are permuted and may have gaps, and the tensor that it views."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2])) for _ in shape]
    base = torch.rand([shape[axis] * steps[axis] for axis in order]).npu()
    view = base.permute([order.index(axis) for axis in range(len(shape))])
    return view[tuple(slice(None, None, step) for step in steps)], base


@st.composite
def boxes(draw, shape):
    offsets = [draw(st.integers(0, n - 1)) for n in shape]
    return [draw(st.integers(1, n - o)) for n, o in zip(shape, offsets, strict=True)], offsets


@given(st.lists(st.integers(1, 5), max_size=4), st.data())
def test_any_rank_strides_and_aliasing(shape, data):
    out, base = data.draw(laid_out(shape))
    items = []
    for sizes, offsets in data.draw(st.lists(boxes(shape), min_size=1, max_size=5)):
        corner = out[tuple(map(slice, sizes))]
        expanded = torch.rand(()).npu().expand(sizes)
        choices = [data.draw(laid_out(sizes))[0], corner, expanded]
        items.append((choices[data.draw(st.integers(0, 2))], offsets))
    expected_base = base.cpu()
    expected = expected_base.as_strided(out.shape, out.stride()).copy_(by_slices(items, out))
    inputs, offsets = [tile for tile, _ in items], [o for _, each in items for o in each]
    assert_bit_equal(torch.ops.npu.assemble(out, inputs, offsets), expected)
    assemble(items, out)
    assert_bit_equal(base, expected_base)


@given(st.lists(st.integers(1, 9), max_size=3), st.data())
def test_parallel_refuses_exactly_the_overlapping_batches(shape, data):
    drawn = data.draw(st.lists(boxes(shape), min_size=1, max_size=4))
    items = [(torch.rand(sizes).npu(), offsets) for sizes, offsets in drawn]
    cells = [
        set(itertools.product(*(range(s.start, s.stop) for s in region(*item)))) for item in items
    ]
    pairs = [(a, b) for b in range(len(items)) for a in range(b) if cells[a] & cells[b]]
    out = torch.zeros(shape, device="npu")
    if not pairs:
        check(items, out, parallel=True)
        return
    with pytest.raises(RuntimeError, match=r"item {} .* and item {} .* overlap".format(*pairs[0])):
        assemble(items, out, parallel=True)
    assert not out.cpu().any()


@pytest.mark.parametrize("shape", [(600, 700), (2, 3, 90_000), (500_000,), (7,) * 7])
def test_the_last_write_wins_when_threads_share_the_work(shape):
    items = []
    for _ in range(12):
        sizes = [int(torch.randint(n * 3 // 4, n + 1, ())) for n in shape]
        offsets = [int(torch.randint(n - s + 1, ())) for n, s in zip(shape, sizes, strict=True)]
        items.append((torch.rand(sizes).npu(), offsets))
    reverse = list(reversed(range(len(shape))))
    check(items, zeros(*shape))
    check(items, zeros(*reversed(shape)).permute(reverse))


def test_an_overlap_is_found_among_100_000_tiles():
    # Staggered strips, which all meet along one axis, so sorting along it would not help.
    tile, out = ones(1, 4, dtype=torch.int8), zeros(100_000, 7, dtype=torch.int8)
    items = [(tile, (row, row % 4)) for row in torch.randperm(100_000).tolist()]
    with pytest.raises(RuntimeError, match=r"item 77777 .* and item 100000 "):
        assemble([*items, items[77_777]], out, parallel=True)
    assemble(items, out, parallel=True)
    assert out.cpu().sum(1).eq(4).all()


def test_sources_that_alias_out_are_read_as_they_were():
    out = torch.arange(6.0, device="npu")
    assemble([(out[:3], [3]), (out[3:], [0])], out, parallel=True)
    assert out.tolist() == [3, 4, 5, 0, 1, 2]
    assemble(out[:5], [1], out)
    assert out.tolist() == [3, 3, 4, 5, 0, 1]
    square = torch.rand(400, 400).npu()
    check([(square.T, [0, 0])], square)


def test_lazily_conjugated_and_negated_tensors():
    z = torch.randn(2, 2, dtype=torch.complex64).npu()
    out = zeros(3, 3, dtype=torch.complex64)
    assemble(z.conj(), [1, 1], out)
    assert torch.equal(out.cpu()[1:, 1:], z.cpu().conj())
    assemble(z, [0, 0], out.conj())
    assert torch.equal(out.cpu()[:2, :2], z.cpu().conj())
    real = zeros(2, 2)
    assemble(z.conj().imag, [0, 0], real)
    assert torch.equal(real.cpu(), -z.cpu().imag)


def test_an_empty_batch_does_nothing():
    out = ones(2)
    assert assemble([], out) is None
    assert (out.tolist(), out._version) == ([1, 1], 0)


def without_storage(strides=(2, 1)):
    tile = ones(4).as_strided((2, 2), strides)
    tile.untyped_storage().resize_(0)
    return tile


BAD_ITEMS = {
    "has rank 1, but out has 2": lambda: (ones(2), [0, 0]),
    "has rank 2 and 1 offsets": lambda: (ones(2, 2), [0]),
    "has rank 2 and 3 offsets": lambda: (ones(2, 2), [0, 0, 0]),
    "has dtype Half, but out has Float": lambda: (ones(2, 2).half(), [0, 0]),
    "has device cpu, but out has npu:0": lambda: (torch.ones(2, 2), [0, 0]),
    "has device meta": lambda: (ones(2, 2, device="meta"), [0, 0]),
    "is empty": lambda: (ones(2, 0), [0, 0]),
    "over INT32_MAX": lambda: (ones(1, 1).expand(2**16, 2**15), [0, 0]),
    "negative offset: [0, -1]": lambda: (ones(2, 2), [0, -1]),
    f"negative offset: {-(2**63)}": lambda: (ones(2, 2), [0, -(2**63)]),
    "at offsets [0, 3] runs past the end": lambda: (ones(2, 2), [0, 3]),
    "of shape [5, 1] at": lambda: (ones(5, 1), [0, 0]),
    f"at offsets [{2**63 - 1}, 0] runs past": lambda: (ones(2, 2), [2**63 - 1, 0]),
    f"past the end of out, at offset: {2**64}": lambda: (ones(2, 2), [2**64, 0]),
}


@pytest.mark.parametrize("message", BAD_ITEMS)
def test_a_bad_item_is_named_and_nothing_is_written(message):
    out = zeros(4, 4)
    with pytest.raises(RuntimeError, match=f"assemble_?: item 1 .*{re.escape(message)}"):
        assemble([(ones(2, 2), [0, 0]), BAD_ITEMS[message]()], out)
    assert not bits(out).any()


def test_a_source_without_storage_is_refused():
    for tile in (without_storage(), without_storage((1, 2))):
        with pytest.raises(RuntimeError, match="storage has only 0"):
            assemble(tile, [0, 0], zeros(4, 4))


@pytest.mark.parametrize(
    ("make_out", "message"),
    [
        (lambda: zeros(0, 4), "out is empty"),
        (lambda: torch.empty(2**16, 2**15, dtype=torch.int8, device="npu"), "over INT32_MAX"),
        (lambda: torch.zeros(4, 4), "out must be on an npu"),
        (lambda: zeros(1, 4).expand(4, 4), "single memory location"),
        (without_storage, "storage has only 0"),
    ],
)
def test_a_bad_out_is_refused(make_out, message):
    out = make_out()
    with pytest.raises(RuntimeError, match=message):
        assemble(ones(2, 2, dtype=out.dtype), [0, 0], out)


def test_the_last_element_of_the_largest_out():
    out = torch.empty(2**31 - 1, dtype=torch.int16, device="npu")
    assemble(ones(2, dtype=torch.int16), [2**31 - 3], out)
    assert out[-2:].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, out: assemble(), "input is missing"),
        (lambda x, out: assemble(x, out), "offsets is missing"),
        (lambda x, out: assemble(x, out=out), "offsets is missing"),
        (lambda x, out: assemble(x, [0]), "out is missing"),
        (lambda x, out: assemble([(x, [0])]), "out is missing"),
        (lambda x, out: assemble(x, [0], out, False, 1), "5 positional"),
        (lambda x, out: assemble(x, [0], out, out=out), "repeated argument 'out'"),
        (lambda x, out: assemble(x, [0], out, paralel=True), "'paralel'"),
        (lambda x, out: assemble(x, [0], out, 1), "parallel must be a bool"),
        (lambda x, out: assemble([x], [0], out), "out must be a tensor"),
        (lambda x, out: assemble([x], out), "item 0 is not a pair"),
        (lambda x, out: assemble(1.0, [0], out), "must be a tensor, but got float"),
        (lambda x, out: assemble(x, 0, out), "must be a list of integers"),
        (lambda x, out: assemble(x, [0.0], out), "must be an integer, but got float"),
    ],
)
def test_a_wrong_call_form_is_a_type_error(call, message):
    with pytest.raises(TypeError, match=message):
        call(ones(2), zeros(4))


def test_modes_see_the_operator():
    seen = []

    def record(self, function, types, args=(), kwargs=None):
        seen.append(function)
        return args[0]

    x, out = ones(2), zeros(4)
    with type("Dispatch", (TorchDispatchMode,), {"__torch_dispatch__": record})():
        assemble(x, [0], out)
    assert seen == [torch.ops.npu.assemble_.default]

    class Functions(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    with torch.device("npu"), Functions():
        assemble(x, [0], out)
    assert seen.count(torch.ops.npu.assemble_.default) == 2
    with torch.device("npu"):
        assemble(x * 2, [2], out)
    assert out.tolist() == [1, 1, 2, 2]


def test_inference_mode():
    with torch.inference_mode():
        check([(ones(2), [1])], zeros(4))


def on_a_chip(supported):
    x, out = ones(2), zeros(4)
    calls = [lambda: assemble(x, [1], out), lambda: torch.ops.npu.assemble(out, [x], [1])]
    for call in calls:
        if supported:
            call()
        else:
            with pytest.raises(RuntimeError, match=r"not supported on .*Atlas A2.*Atlas A3.*950"):
                call()
    assert out.tolist() == [0, supported, supported, 0]


@pytest.mark.parametrize("chip", ["Ascend910A", "Ascend310P3", "Ascend310B"])
def test_chips_that_refuse(chip):
    with use_chip(chip):
        on_a_chip(False)


@pytest.mark.parametrize("chip", ["Ascend910_9382", "Ascend950"])
def test_chips_that_support(chip):
    with use_chip(chip):
        on_a_chip(True)


@isolated(TORCHNPU_SIM_CHIP="ideal", TORCHNPU_SIM_DEVICES="2")
def test_high_ranks_and_other_devices():
    check([(torch.rand([2] * 9 + [1]).npu(1), [0] * 9 + [1])], zeros(*[2] * 10, device="npu:1"))
    with pytest.raises(RuntimeError, match="item 0 has device npu:1, but out has npu:0"):
        assemble(ones(1, device="npu:1"), [0], zeros(2))


@isolated(TORCHNPU_SIM_SANITIZE="1", TORCHNPU_SIM_STRICT="1")
def test_streams_race_only_where_tiles_meet():
    tile, out = ones(4, 2), zeros(4, 8)
    torch.npu.synchronize()
    with torch.npu.stream(torch.npu.Stream()):
        assemble([(tile, [0, 0]), (tile, [0, 4])], out)
    assemble([(tile, [0, 2]), (out[:, 6:], [0, 6])], out)
    with pytest.raises(RuntimeError, match="Two streams race"):
        assemble(tile, [0, 3], out)
    with pytest.raises(RuntimeError, match="Two streams race"):
        assemble(out[:1, :2], [0, 0], zeros(1, 2))


@isolated(TORCHNPU_SIM_SANITIZE="1", TORCHNPU_SIM_STRICT="1")
def test_training_has_no_findings():
    tile, out = ones(2, requires_grad=True), zeros(4)
    assemble(tile, [1], out)
    out.backward(ones(4))
    assert report().findings == ()
    assert tile.grad.tolist() == [1, 1]
