"""to_padded_tensor against torch's CPU kernel, the generic kernel, pad_sequence and copy_."""

import functools
import warnings
from collections.abc import Callable

import torch
from timing import duration, medians, print_table
from torch.nn.utils.rnn import pad_sequence

import torchnpu_sim  # noqa: F401

Extent = int | tuple[int, int]  # fixed, or a closed range
WORKLOADS: dict[str, tuple[int, tuple[Extent, ...]]] = {
    "4,096 of (1-128)": (4096, ((1, 128),)),
    "10,000 of (1-16, 8)": (10_000, ((1, 16), 8)),
    "64 of (16-512, 256)": (64, ((16, 512), 256)),
    "32 of (3, 96-224, 96-224)": (32, (3, (96, 224), (96, 224))),
}
GENERIC_KERNEL = torch._C.DispatchKeySet(torch._C.DispatchKey.NestedTensorCPU)


def random_parts(count: int, extents: tuple[Extent, ...]) -> list[torch.Tensor]:
    def draw(extent: Extent) -> int:
        return (
            extent if isinstance(extent, int) else int(torch.randint(extent[0], extent[1] + 1, ()))
        )

    return [torch.rand([draw(extent) for extent in extents]) for _ in range(count)]


def pad_on_npu(parts: list[torch.Tensor]) -> Callable[[], torch.Tensor]:
    nested = torch.nested.nested_tensor(parts).to("npu")
    return functools.partial(torch.nested.to_padded_tensor, nested, 0.5)


def compare(name: str, parts: list[torch.Tensor]) -> list[str]:
    on_cpu = torch.nested.nested_tensor(parts)
    on_npu = on_cpu.to("npu")
    source = torch.nested.to_padded_tensor(on_cpu, 0.5)
    target = torch.empty_like(source)
    generic = torch.ops.aten.to_padded_tensor.default.redispatch
    calls: dict[str, Callable[[], object]] = {
        "npu": pad_on_npu(parts),
        "copy": lambda: target.copy_(source),
        "cpu": lambda: torch.nested.to_padded_tensor(on_cpu, 0.5),
        "generic": lambda: generic(GENERIC_KERNEL, on_npu, 0.5),
    }
    if len({part.shape[1:] for part in parts}) == 1:  # all that pad_sequence can do
        calls["pad_sequence"] = lambda: pad_sequence(parts, batch_first=True, padding_value=0.5)
    time = medians(calls, rounds=9)
    columns = ("npu", "copy", "cpu", "generic", "pad_sequence")
    return [
        name,
        *(duration(time[column]) if column in time else "-" for column in columns),
        f"{time['npu'] / time['copy']:.2f}",
        f"{time['cpu'] / time['npu']:.1f}",
    ]


def scale(name: str, parts: list[torch.Tensor]) -> list[str]:
    once, tenfold = pad_on_npu(parts), pad_on_npu(parts * 10)
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    source = tenfold().cpu()
    extra = torch.npu.max_memory_allocated() - before - source.nbytes
    target = torch.empty_like(source)
    tenth = len(parts)
    calls = {
        "once": once,
        "tenfold": tenfold,
        "copy once": functools.partial(target[:tenth].copy_, source[:tenth]),
        "copy tenfold": functools.partial(target.copy_, source),
    }
    time = medians(calls, rounds=7)
    ratios = (time["tenfold"] / time["once"], time["copy tenfold"] / time["copy once"])
    return [name, *(f"{ratio:.1f}" for ratio in ratios), f"{extra:,} B"]


def main() -> None:
    warnings.filterwarnings("ignore", "The PyTorch API of nested tensors")
    torch.manual_seed(0)
    batches = {name: random_parts(*workload) for name, workload in WORKLOADS.items()}
    print_table(
        "to_padded_tensor, float32",
        [
            "parts",
            "npu",
            "copy_",
            "CPU",
            "generic on npu",
            "pad_sequence",
            "npu / copy_",
            "CPU / npu",
        ],
        [compare(name, parts) for name, parts in batches.items()],
    )
    print_table(
        "Ten times as many parts",
        ["parts", "time grows by", "copy_ grows by", "device peak above the output"],
        [scale(name, parts) for name, parts in batches.items()],
    )


if __name__ == "__main__":
    main()
