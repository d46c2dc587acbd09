"""Packing and decoding a ListTensor, against the same layout written and read in Python."""

import torch
from timing import duration, medians, print_table

from torchnpu_sim import ListTensor, ListTensorDesc


def pack_in_python(tensors: list[torch.Tensor]) -> torch.Tensor:
    heads = [word for i, t in enumerate(tensors) for word in (t.dim() | i << 32, *t.shape)]
    pointers = [tensor.data_ptr() for tensor in tensors]
    return torch.tensor([8 * (1 + len(heads)), *heads, *pointers], device="npu")


def decode_in_python(packed: torch.Tensor) -> list[tuple[list[int], int]]:
    words = packed.tolist()
    shapes, at = [], 1
    while at < words[0] // 8:
        rank = words[at] & 0xFFFFFFFF
        shapes.append(words[at + 1 : at + 1 + rank])
        at += 1 + rank
    return list(zip(shapes, words[at:], strict=True))


def rows(count: int) -> list[list[str]]:
    tensors = [torch.empty([2] * (1 + i % 4), device="npu") for i in range(count)]
    words = ListTensor(tensors).words
    pairs = {
        "pack": (lambda: pack_in_python(tensors), lambda: ListTensor(tensors)),
        "decode": (lambda: decode_in_python(words), lambda: ListTensorDesc(words)),
    }
    table = []
    for name, (plain, ours) in pairs.items():
        python, checked = medians({"python": plain, "ours": ours}, rounds=7).values()
        table.append([f"{name} {count:,}", duration(python), duration(checked)])
        table[-1].append(f"{checked / python:.2f}")
    return table


if __name__ == "__main__":
    print_table(
        "ListTensor: tensors of rank 1 to 4",
        ["work", "Python, unchecked", "torchnpu_sim", "time ratio"],
        [row for count in (16, 10_000) for row in rows(count)],
    )
