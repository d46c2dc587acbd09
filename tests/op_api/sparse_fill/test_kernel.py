"""The results and refusals of sparse_fill_empty_rows."""

import math
import os
import runpy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support import ROOT, assert_bit_equal, isolated
from torchnpu_sim import report, sparse_fill_empty_rows, use_chip

DTYPES = [
    *(torch.bool, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
    *(torch.float16, torch.float32, torch.float64, torch.complex64, torch.complex128),
]
GAP = [[0, 1], [0, 2], [2, 3], [3, 4], [4, 5]]
FULL = [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5]]
# From the tests of ops-nn and TensorFlow: the four inputs, then y_indices, y_values, the empty
# rows and reverse_index_map. The last three are worked out from the algorithm.
# fmt: off
VECTORS = {
    "fill_empty_row": (
        GAP, [0, 1, 2, 3, 4], [5, 6], 77,
        [*GAP[:2], [1, 0], *GAP[2:]], [0, 1, 77, 2, 3, 4], [1], [0, 1, 3, 4, 5]),
    "all_rows_full": (
        FULL, [0, 1, 2, 3, 4], [5, 6], 77,
        FULL, [0, 1, 2, 3, 4], [], [0, 1, 2, 3, 4]),
    "geir_sample": (
        [[0, 1], [2, 3]], [10, 20], [3, 4], 1,
        [[0, 1], [1, 0], [2, 3]], [10, 1, 20], [1], [0, 2]),
    "last_row_empty": (
        [[0, 0], [1, 0], [1, 3], [1, 4], [3, 2], [3, 3]], [0, 10, 13, 14, 32, 33], [5, 6], -1,
        [[0, 0], [1, 0], [1, 3], [1, 4], [2, 0], [3, 2], [3, 3], [4, 0]],
        [0, 10, 13, 14, -1, 32, 33, -1], [2, 4], [0, 1, 2, 3, 5, 6]),
    "unordered_and_full": (
        [[1, 2], [1, 3], [0, 1], [0, 3]], [1, 3, 2, 4], [2, 5], -1,
        [[0, 1], [0, 3], [1, 2], [1, 3]], [2, 4, 1, 3], [], [2, 3, 0, 1]),
    "unordered_columns": (
        [[2, 3], [2, 2], [0, 1], [0, 3]], [1, 3, 2, 4], [3, 5], -1,
        [[0, 1], [0, 3], [1, 0], [2, 3], [2, 2]], [2, 4, -1, 1, 3], [1], [3, 4, 0, 1]),
    "no_entries": ([], [], [2, 5], -1, [[0, 0], [1, 0]], [-1, -1], [0, 1], []),
    "no_rows": ([], [], [0, 3], -1, [], [], [], []),
    "duplicates": (
        [[0, 0]] * 3, [1, 2, 3], [2, 1], 9,
        [[0, 0], [0, 0], [0, 0], [1, 0]], [1, 2, 3, 9], [1], [0, 1, 2]),
    "rank_one": ([[2], [0]], [5, 6], [4], 9, [[0], [1], [2], [3]], [6, 9, 5, 9], [1, 3], [2, 0]),
    "no_columns": ([], [], [2, 0], 9, [[0, 0], [1, 0]], [9, 9], [0, 1], []),
}
# fmt: on


def longs(data):
    return torch.tensor(data, dtype=torch.int64)


def npu(data, dtype=None):
    return torch.tensor(data, dtype=dtype, device="npu")


def assert_matches_sorting(indices, values, dense_shape, default):
    """The definition: append the new entries, then sort stably by row."""
    is_empty = torch.bincount(indices[:, 0], minlength=dense_shape[0]) == 0
    new = indices.new_zeros(int(is_empty.sum()), len(dense_shape))
    new[:, 0] = is_empty.nonzero()[:, 0]
    all_indices = torch.cat([indices, new])
    all_values = np.concatenate([values.numpy(), default.numpy().repeat(len(new))])
    order = all_indices[:, 0].argsort(stable=True)
    y_values = torch.tensor(all_values[order.numpy()])
    expected = all_indices[order], y_values, is_empty, order.argsort()[: len(indices)]
    result = sparse_fill_empty_rows(indices.npu(), values.npu(), dense_shape, default.npu())
    for ours, theirs in zip(result, expected, strict=True):
        assert_equal(ours, theirs)


def assert_equal(on_npu, on_cpu):
    if on_cpu.numel() > 0:
        assert_bit_equal(on_npu, on_cpu)
    assert (on_npu.shape, on_npu.dtype) == (on_cpu.shape, on_cpu.dtype)


def assert_vector(name, dtype):
    indices, values, shape, default, y_indices, y_values, empty, reverse = VECTORS[name]
    result = torch.ops.npu.sparse_fill_empty_rows(
        longs(indices).reshape(-1, len(shape)).npu(),
        longs(values).to(dtype).npu(),
        npu(shape),
        longs(default).to(dtype).npu(),
    )
    assert_equal(result[0], longs(y_indices).reshape(-1, len(shape)))
    assert_equal(result[1], longs(y_values).to(dtype))
    assert_equal(result[2], torch.isin(torch.arange(shape[0]), longs(empty)))
    assert_equal(result[3], longs(reverse))


@pytest.mark.parametrize("name", VECTORS)
def test_vectors_in_every_dtype(name):
    for dtype in DTYPES:
        assert_vector(name, dtype)


@given(
    st.lists(st.integers(0, 7), max_size=20),
    st.integers(0, 3),
    st.booleans(),
    st.sampled_from([1, 2, 2, 3, 9, 25]),
    st.sampled_from(DTYPES),
)
def test_any_bits_and_columns_are_grouped_stably(rows, spare_rows, ordered, rank, dtype):
    indices = torch.randint(-(2**62), 2**62, (len(rows), rank))
    indices[:, 0] = longs(sorted(rows) if ordered else rows)
    noise = torch.randint(2 if dtype == torch.bool else 256, ((len(rows) + 1) * dtype.itemsize,))
    values = noise.to(torch.uint8).view(dtype)
    shape = [max(rows, default=-1) + 1 + spare_rows, *[2**63 - 1] * (rank - 1)]
    assert_matches_sorting(indices, values[1:], shape, values[0])


@isolated()
def test_threads_share_out_the_entries():
    torch.set_num_threads(3)
    count = 100_001
    for rows in (1, 1000, 60_000, 300_000):
        shuffled = torch.randint(rows, (count,))
        ordered = shuffled.sort().values
        # Rolling makes each thread's share ordered, but not the whole.
        for column in (shuffled, ordered, ordered.roll(count // 3)):
            indices = torch.stack([column, torch.arange(count)], 1)
            assert_matches_sorting(indices, torch.randn(count), [rows, count], torch.tensor(-1.0))

    for bad in (-(2**63), -1, count, 2**63 - 1):
        for first in (0, count // 3 - 1, count // 3, count - 1):
            indices = torch.arange(count)[:, None]
            indices[first:] = bad
            with pytest.raises(RuntimeError, match=rf"indices\[{first}, 0\] = {bad} is not a row"):
                sparse_fill_empty_rows(indices.npu(), torch.ones(count).npu(), [count], 0)


def test_views_are_read_by_value():
    indices = npu([[2, 0], [1, 3]]).t()
    values = npu([1j, 9, 2j, 9])[::2].conj()
    result = sparse_fill_empty_rows(indices, values, npu([3, -1, 4])[::2], npu(3j).conj())
    assert result.y_indices.tolist() == [[0, 3], [1, 0], [2, 1]]
    assert result.y_values.tolist() == [-2j, -3j, -1j]
    negated = sparse_fill_empty_rows(indices, values.imag, [3, 4], torch.tensor(3j).conj().imag)
    assert negated.y_values.tolist() == [-2, -3, -1]


def test_the_fast_path_returns_new_tensors():
    indices, values = npu([[0], [1]]), npu([5, 6])
    for output in sparse_fill_empty_rows(indices, values, [2], 0):
        output.zero_()
    assert (indices.tolist(), values.tolist()) == ([[0], [1]], [5, 6])


@pytest.mark.parametrize(
    ("dtype", "fitting", "unfitting"),
    [
        (torch.bool, [True, 0, np.True_], [2, 0.5]),
        (torch.uint8, [255, 3.0, np.int64(4)], [-1, 256, 1.5, math.nan, math.inf]),
        (torch.int64, [2**63 - 1, -(2**63)], [2**63, 2.0**63]),
        (torch.uint64, [2**64 - 1, 3.0], [-1, 2**64]),
        (torch.float16, [65504, -math.inf, np.float32(0.5)], [1e5, 1j, np.complex64(1j)]),
        (torch.float64, [0.1, 2**70], [10**400]),
        (torch.complex64, [1 + 2j, 3], [1e39j]),
    ],
)
def test_a_number_as_default_must_fit(dtype, fitting, unfitting):
    indices, values = npu([[1]]), npu([1], dtype)
    for number in fitting:
        assert sparse_fill_empty_rows(indices, values, [2], number).y_values.tolist() == [number, 1]
    for number in unfitting:
        with pytest.raises(ValueError, match="does not fit"):
            sparse_fill_empty_rows(indices, values, [2], number)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": longs([0, 1])}, r"indices must be 2-D, but has shape \[2\]"),
        ({"indices": longs([[[0]], [[1]]])}, "indices must be 2-D"),
        ({"indices": longs([[0, 1], [1, 1]]).int()}, "indices must be int64, but is int32"),
        ({"indices": longs([[0], [1]])}, "indices has 1 columns, but dense_shape has 2"),
        ({"indices": longs([[6, 1], [0, 2]])}, r"indices\[0, 0\] = 6 is not a row in \[0, 5\)"),
        ({"indices": longs([[-1, 1], [0, 2]])}, r"indices\[0, 0\] = -1 "),
        (
            {"indices": longs([[1, 2], [1, 3], [99, 1], [99, 3]]), "values": torch.ones(4)},
            r"indices\[2, 0\] = 99 ",
        ),
        ({"values": torch.ones(3)}, "values has 3 elements, but indices has 2 entries"),
        ({"values": torch.ones(2, 1)}, "values must be 1-D"),
        ({"values": torch.ones(2).bfloat16()}, "bfloat16 are not supported. Accepted dtypes: bool"),
        ({"dense_shape": longs([[5, 6]])}, "dense_shape must be 1-D"),
        ({"dense_shape": longs([5, 6]).int()}, "dense_shape must be int64"),
        ({"dense_shape": []}, "1 to 25 elements, but has 0"),
        ({"dense_shape": [5] * 26}, "1 to 25 elements, but has 26"),
        ({"dense_shape": [-1, 6]}, r"must not be negative, but is \[-1, 6\]"),
        ({"dense_shape": [5, -6]}, "must not be negative"),
        ({"dense_shape": [0, 6]}, r"dense_shape\[0\] is 0, but indices has 2 entries"),
        ({"dense_shape": [2**63 - 1, 6]}, "exceed the limit of 4294967295"),
        ({"dense_shape": [2**32 - 2, 6]}, "exceed the limit"),
        ({"default_value": torch.ones(1)}, r"default_value must be 0-D, but has shape \[1\]"),
        ({"default_value": longs(1)}, "default_value must be float32, but is int64"),
    ],
)
def test_the_kernel_names_the_broken_constraint(change, message):
    valid = {"indices": longs(GAP[:2]), "values": torch.ones(2), "dense_shape": [5, 6]}
    arguments = {**valid, "default_value": 0, **change}
    with pytest.raises(RuntimeError, match=message):
        sparse_fill_empty_rows(*(a.npu() if torch.is_tensor(a) else a for a in arguments.values()))


def test_wrong_kinds_of_argument_are_refused():
    indices, values = npu([[0]]), npu([1.0])
    for arguments, error, message in [
        (([[0]], values, [1], 0), TypeError, "indices must be a tensor, not list"),
        ((indices, values, [1.0], 0), TypeError, "sequence of ints"),
        ((indices, values, 1, 0), TypeError, "sequence of ints"),
        ((indices, values, [2**63], 0), ValueError, "overflows int64"),
        ((indices, values, [1], None), TypeError, "a tensor or a number"),
        ((indices, values.cpu(), [1], 0), RuntimeError, "values must be on an npu"),
        ((indices, values, longs([1]), 0), RuntimeError, "same device"),
    ]:
        with pytest.raises(error, match=message):
            sparse_fill_empty_rows(*arguments)


@isolated(TORCHNPU_SIM_MEMORY="1GiB")
def test_rows_that_do_not_fit_the_device_are_refused_without_allocating():
    operands = npu([[1], [0]]), npu([1, 2]), npu([2**32 - 3]), npu(0)
    with pytest.raises(torch.OutOfMemoryError, match="out of memory"):
        sparse_fill_empty_rows(*operands)
    assert torch.npu.max_memory_allocated() < 2**20


@pytest.mark.skipif(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 2**38, reason="vast")
@isolated(TORCHNPU_SIM_MEMORY="1024GiB")
def test_rows_that_fit_the_device_but_not_the_host_are_refused():
    with pytest.raises(torch.OutOfMemoryError, match="MiB of host memory"):
        sparse_fill_empty_rows(npu([[0] * 25]), npu([1]), [4 * 10**9] * 25, 0)


@pytest.mark.parametrize(
    "chip", ["Ascend910A", "Ascend310P3", "Ascend910B2", "Ascend910_9382", "Ascend950", "ideal"]
)
@isolated(TORCHNPU_SIM_STRICT="1", TORCHNPU_SIM_SANITIZE="1")
def test_supported_chips_find_nothing_but_the_wait(chip):
    os.environ["TORCHNPU_SIM_CHIP"] = chip
    torch.npu.set_compile_mode(jit_compile=False)  # for the complex dtypes
    for dtype in DTYPES:
        differentiable = dtype.is_floating_point or dtype.is_complex
        values = npu([1, 0, 1, 0], dtype)[::2].requires_grad_(differentiable)
        default = npu(1, dtype).requires_grad_(differentiable)
        gradient = npu([1, 2, 3], dtype).requires_grad_(differentiable)
        indices = npu([[2], [0]])
        report(clear=True)
        sparse_fill_empty_rows(indices, values, [3], 1)
        filled = sparse_fill_empty_rows(indices, values, [3], default).y_values
        if differentiable:
            grads = torch.autograd.grad(filled, (values, default), gradient, create_graph=True)
        assert {(each.kind, each.op) for each in report().findings} == {
            ("synchronization", "npu::sparse_fill_empty_rows")
        }
        assert report().count("synchronization") == 2
        if differentiable:
            assert [grad.tolist() for grad in grads] == [[3, 1], 2]
            assert torch.autograd.grad(grads, gradient, grads)[0].tolist() == [1, 2, 3]


@use_chip("Ascend310B")
def test_the_310b_refuses():
    with pytest.raises(RuntimeError, match=r"not supported on Ascend310B.*Atlas A2"):
        sparse_fill_empty_rows(npu([[0]]), npu([1]), [1], 0)


@isolated(TORCHNPU_SIM_SANITIZE="1", TORCHNPU_SIM_DEVICES="2")
def test_the_host_waits_for_the_results_but_not_for_other_streams():
    indices, values = longs([[1]]).to("npu:1"), longs([5]).to("npu:1")
    filled = sparse_fill_empty_rows(indices, values, [2], 7).y_values
    assert filled.device == values.device
    with torch.npu.stream(torch.npu.Stream("npu:1")):
        assert filled.tolist() == [7, 5]
        values.add_(1)
    with pytest.raises(RuntimeError, match="sanitizer"):
        sparse_fill_empty_rows(indices, values, [2], 7)


@isolated(TORCHNPU_SIM_STRICT="1")
def test_the_example():
    example = runpy.run_path(str(ROOT / "examples/sparse_embedding_bag.py"))
    assert example["offsets"].tolist() == [0, 2, 3, 4, 7]
