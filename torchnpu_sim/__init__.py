"""A simulated Ascend `npu` device for PyTorch. Importing this package registers the device."""

from . import _loader  # noqa: F401  # isort: skip  (it checks torch before the library loads)
from . import _registration
from ._assemble import assemble
from ._list_tensor import ListTensor, ListTensorDesc, get_include
from ._sparse_fill_empty_rows import (
    SparseFillEmptyRowsResult,
    TensorRange,
    infer_sparse_fill_empty_rows,
    sparse_fill_empty_rows,
)

_registration.register()

__all__ = [
    "ListTensor",
    "ListTensorDesc",
    "SparseFillEmptyRowsResult",
    "TensorRange",
    "assemble",
    "get_include",
    "infer_sparse_fill_empty_rows",
    "sparse_fill_empty_rows",
]
