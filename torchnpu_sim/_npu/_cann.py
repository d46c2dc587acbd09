"""The release of CANN that the simulator announces."""

import re

RELEASE = "9.1.0"

_OLDEST_COMPARABLE = (8, 1)
_PARTS = ("CANN", "COMPILER", "HCCL", "OPP", "OPP_KERNEL", "RUNTIME", "TOOLKIT")


def get_cann_version(module: str = "CANN") -> str:
    """The release of a part of CANN. It is empty for any other name, and for "DRIVER"."""
    return RELEASE if module in _PARTS else ""


def _is_gte_cann_version(version: str, module: str = "CANN") -> bool:
    """Whether that part is `version` or later. False if either is unknown, as in torch_npu."""
    if module == "DRIVER":
        raise RuntimeError("The driver's version cannot be compared with one of CANN")
    wanted, present = _numbers(version), _numbers(get_cann_version(module))
    if wanted is not None and wanted[:2] < _OLDEST_COMPARABLE:
        raise RuntimeError(f"Cannot compare with CANN {version}, which is older than 8.1.RC1")
    return wanted is not None and present is not None and present >= wanted


def _numbers(version: str) -> tuple[int, int, int] | None:
    """A preview, such as 8.3.RC1 or 9.1.0-beta.1, counts as the release that it leads to."""
    match = re.match(r"(\d+)\.(\d+)\.(\d*)", version)
    return (int(match[1]), int(match[2]), int(match[3] or 0)) if match else None
