"""A simulated Ascend `npu` device for PyTorch. Importing this package registers the device."""

from . import _loader  # isort: skip  (first: it checks torch's version before the library loads)
from . import _registration

_registration.register()

__all__: list[str] = []
