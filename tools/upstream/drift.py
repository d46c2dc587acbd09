"""Where yaml/aten_support.yaml and a checkout disagree about which overloads have a kernel."""

from collections.abc import Collection, Iterator
from pathlib import Path

import yaml

from codegen import aten
from codegen.facts import load_facts

_TORCH_NPU_KERNELS = Path(__file__).with_name("torch_npu_kernels.yaml")


def find_drift(kernels: Collection[str]) -> Iterator[str]:
    """A line for each difference from a checkout that implements `kernels`."""
    statuses = table_statuses()
    registered = {*kernels, *torch_npu_kernels()}
    for name in sorted({*statuses, *registered}):
        status = statuses.get(name)
        if name not in registered:
            if status == "kernel":
                yield f"{name}: the table says kernel, but there is none"
        elif status is None:
            if not _is_implicit_composite(name):  # which the table leaves out
                yield f"{name}: there is a kernel, but the table lacks this overload"
        elif status != "kernel":
            yield f"{name}: there is a kernel, but the table says {status}"


def table_statuses() -> dict[str, str]:
    return {
        f"{name}.{overload}".removesuffix(".default"): status
        for name, operator in load_facts().aten.items()
        for overload, status in operator.statuses.items()
    }


def torch_npu_kernels() -> set[str]:
    return set(yaml.safe_load(_TORCH_NPU_KERNELS.read_text()))


def _is_implicit_composite(name: str) -> bool:
    function = aten.operators().get(name)
    return function is not None and function.has_composite_implicit_autograd_kernel
