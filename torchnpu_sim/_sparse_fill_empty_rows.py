"""The named tuples of `_ops/sparse_fill_empty_rows.py`.

They cannot move or be renamed: a pickle holds the module and name of its class, and `torch.load`
matches its allowed globals by the same two.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class SparseFillEmptyRowsResult(NamedTuple):
    """The outputs of `sparse_fill_empty_rows`, under CANN's names."""

    y_indices: Tensor
    y_values: Tensor
    empty_row_indicator: Tensor
    reverse_index_map: Tensor


class TensorRange(NamedTuple):
    """A tensor's smallest and largest shape, and its dtype. A shape of unknown rank is None."""

    min_shape: tuple[int, ...] | None
    max_shape: tuple[int, ...] | None
    dtype: torch.dtype


class _Ranges(NamedTuple):
    y_indices: TensorRange
    y_values: TensorRange
    empty_row_indicator: TensorRange
    reverse_index_map: TensorRange
