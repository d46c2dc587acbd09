"""Refuses, with a reason, to load the library where that would crash or clash."""

import sys

import torch

_REBUILD = "pip install --no-build-isolation --no-deps --force-reinstall --no-cache-dir <source>"


def _check_torch_version() -> None:
    try:
        from ._built_with import TORCH_VERSION
    except ImportError:
        raise ImportError(
            "torchnpu_sim has not been built. Run `make` in its checkout, or `pip install .` and "
            "import it from another folder."
        ) from None
    # The CPU and CUDA builds of one release share their C++ interface.
    if TORCH_VERSION.partition("+")[0] != str(torch.__version__).partition("+")[0]:
        raise ImportError(
            f"torchnpu_sim was built against torch {TORCH_VERSION}, but torch {torch.__version__} "
            f"is installed. Rebuild it, with its checkout or sdist as the source: {_REBUILD}"
        )


def _check_backend_is_free() -> None:
    name = torch._C._get_privateuse1_backend_name()
    if name == "privateuseone":
        return
    owner = f"the '{name}' backend"
    if name == "npu" and "torch_npu" in sys.modules:
        owner = f"the real torch_npu ({getattr(sys.modules['torch_npu'], '__file__', None)})"
    raise ImportError(
        f"torchnpu_sim cannot share a process with {owner}, which is already loaded: PyTorch has "
        "room for one such device. Use an environment without it, or set "
        "TORCH_DEVICE_BACKEND_AUTOLOAD=0 and do not import it."
    )


_check_torch_version()
_check_backend_is_free()
