"""A simulated Ascend `npu` device for PyTorch. Importing this package registers the device."""

from . import _loader  # noqa: F401  # isort: skip  (it checks torch before the library loads)
from . import _registration

_registration.register()

__all__: list[str] = []
