"""The cases of ops-nn's shape-range tests, for infer_sparse_fill_empty_rows."""

import pytest
import torch

from torchnpu_sim import TensorRange, infer_sparse_fill_empty_rows


def infer(**change):
    base = {
        "indices": TensorRange((2, 2), (5, 2), torch.int64),
        "values": TensorRange((2,), (5,), torch.float32),
        "dense_shape": [3, 4],
        "default_value": TensorRange((), (), torch.float32),
    }
    return infer_sparse_fill_empty_rows(**{**base, **change})


def test_ranges_and_dtypes():
    assert infer()._asdict() == {
        "y_indices": ((1, 2), (12, 2), torch.int64),
        "y_values": ((1,), (12,), torch.float32),
        "empty_row_indicator": ((3,), (3,), torch.bool),
        "reverse_index_map": ((2,), (5,), torch.int64),
    }


def test_tensors_are_their_own_ranges():
    values = torch.ones(0, dtype=torch.int8, device="npu")
    indices = torch.ones(0, 2, dtype=torch.int64, device="meta")
    shape = torch.tensor([0, 4], device="npu")
    assert infer_sparse_fill_empty_rows(indices, values, shape, values.new_ones(())) == (
        ((0, 2), (0, 2), torch.int64),
        ((0,), (0,), torch.int8),
        ((0,), (0,), torch.bool),
        ((0,), (0,), torch.int64),
    )


def test_the_largest_products():
    assert infer(dense_shape=[2**63 - 1, 1]).y_values.max_shape == (2**63 - 1,)
    assert infer(dense_shape=[2**63 - 1, 2, 0]).y_values.max_shape == (0,)
    assert infer(dense_shape=[2] * 25).y_values.max_shape == (2**25,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": TensorRange((2, 2), (5, 2), torch.int32)}, "indices must be torch.int64"),
        ({"indices": TensorRange((2,), (5,), torch.int64)}, "indices must be 2-D"),
        ({"indices": TensorRange((2, 2, 1), (5, 2, 1), torch.int64)}, "indices must be 2-D"),
        ({"indices": TensorRange(None, None, torch.int64)}, "indices must be 2-D"),
        ({"default_value": torch.ones((), dtype=torch.float64)}, "must be torch.float32"),
        ({"dense_shape": torch.tensor([3, 4]).int()}, "dense_shape must be torch.int64"),
        ({"dense_shape": torch.tensor([[3, 4]])}, "dense_shape must be 1-D"),
        ({"dense_shape": torch.tensor([3, 4]).to("meta")}, "needs the values"),
        ({"dense_shape": TensorRange((2,), (2,), torch.int64)}, "needs the values"),
        ({"dense_shape": []}, "1 to 25 elements, but has 0"),
        ({"dense_shape": [1] * 26}, "1 to 25 elements, but has 26"),
        ({"dense_shape": [3, -1]}, "must not be negative"),
        ({"dense_shape": [2**63 - 1, 2]}, "overflows int64"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        infer(**change)


def test_a_bare_shape_is_not_a_range():
    with pytest.raises(TypeError, match="indices must be a tensor or a TensorRange, not tuple"):
        infer(indices=(2, 2))
