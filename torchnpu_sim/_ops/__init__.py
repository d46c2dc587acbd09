"""The Python half of the operators, one module for each family. Importing one registers it.

Values are computed in csrc/op_api/, and the kernels there check what the fake kernels do not.
"""

from . import (  # noqa: F401
    assemble,
    attention,
    experts,
    gru,
    layers,
    list_tensor,
    sdpa,
    sparse_fill_empty_rows,
)
