"""`torchnpu-sim info`: the versions, the devices and the chips."""

import importlib.metadata
import platform
from collections.abc import Sequence

import torch

from .. import _C
from .._report.wording import format_size
from ._run import SITE


def describe(settings: _C.Settings) -> str:
    (stand_in,) = importlib.metadata.distributions(path=[str(SITE)])
    versions = [
        ("torchnpu_sim", _own_version()),
        ("torch", str(torch.__version__)),
        ("torch_npu", f"{stand_in.version} (the stand-in, under `torchnpu-sim run`)"),
        ("Python", platform.python_version()),
    ]
    devices = [
        (f"npu:{index}", settings.chip.name, format_size(settings.memory_bytes))
        for index in range(settings.device_count)
    ]
    chips = [("name", "product", "SoC", "cube/vector cores", "memory", "bfloat16")]
    chips += (
        (
            chip.name,
            chip.family.product,
            str(chip.soc_version),
            f"{chip.cube_cores}/{chip.vector_cores}",
            format_size(chip.memory_bytes),
            "yes" if chip.family.bfloat16 else "no",
        )
        for chip in _C.chips()
    )
    sections = {
        "Versions": table(versions),
        "Devices": table(devices) or "  none: see ASCEND_RT_VISIBLE_DEVICES",
        "Chips": table(chips),
    }
    return "\n\n".join(f"{title}\n{body}" for title, body in sections.items())


def table(rows: Sequence[Sequence[str]]) -> str:
    """Indented lines with aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _own_version() -> str:
    try:
        return importlib.metadata.version("torchnpu_sim")
    except importlib.metadata.PackageNotFoundError:
        return "a checkout that is not installed"
