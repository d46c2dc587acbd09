"""torch's OpInfo database. It is slow to import, so import this where it is used."""

from torch.testing._internal import common_utils
from torch.testing._internal.common_methods_invocations import op_db

__all__ = ["op_db"]

# Each call of `sample_inputs` would search the stack for a unittest case, which takes up to 0.1 s.
common_utils.extract_test_fn = lambda: None
