"""assemble against slice assignments on the CPU and against copy_."""

import torch
from timing import duration, medians, print_table

import torchnpu_sim

SIDE = 2048
Items = list[tuple[torch.Tensor, list[int]]]


def grid(side: int, tile: int, device: str, views: bool = False) -> Items:
    whole = torch.rand(side, side).to(device)
    starts = range(0, side, tile)
    items = [(whole[i : i + tile, j : j + tile], [i, j]) for i in starts for j in starts]
    return items if views else [(source.contiguous(), offsets) for source, offsets in items]


def assign_slices(items: Items, out: torch.Tensor, tile: int) -> None:
    for source, (i, j) in items:
        out[i : i + tile, j : j + tile] = source


def many_tiles(name: str, side: int, tile: int, views: bool = False) -> list[str]:
    on_cpu, cpu_out = grid(side, tile, "cpu", views), torch.zeros(side, side)
    items, out = grid(side, tile, "npu", views), torch.zeros(side, side, device="npu")
    slices, *ours = medians(
        {
            "slices": lambda: assign_slices(on_cpu, cpu_out, tile),
            "serial": lambda: torchnpu_sim.assemble(items, out),
            "parallel": lambda: torchnpu_sim.assemble(items, out, parallel=True),
        },
        rounds=15 if len(items) < 10_000 else 3,
    ).values()
    return [name, duration(slices), *(f"{duration(t)}, {slices / t:.1f}x faster" for t in ours)]


def one_tile(name: str, tile: torch.Tensor, offsets: list[int]) -> list[str]:
    cpu_out, out = torch.zeros(SIDE, SIDE), torch.zeros(SIDE, SIDE, device="npu")
    region = cpu_out[offsets[0] :, offsets[1] :][: tile.shape[0], : tile.shape[1]]
    source = tile.to("npu")
    copy, ours = medians(
        {
            "copy_": lambda: region.copy_(tile),
            "assemble": lambda: torchnpu_sim.assemble(source, offsets, out),
        }
    ).values()
    return [name, duration(copy), duration(ours), f"{ours / copy:.2f}"]


if __name__ == "__main__":
    print_table(
        "assemble: a batch of float32 tiles in one call",
        ["tiles", "CPU slice assignments", "serial", "parallel=True"],
        [
            many_tiles("4,096 of 32 x 32", SIDE, 32),
            many_tiles("4,096 of 32 x 32, views", SIDE, 32, views=True),
            many_tiles("102,400 of 4 x 4", 1280, 4),
        ],
    )
    print_table(
        f"assemble: one tile into {SIDE} x {SIDE}",
        ["tile", "CPU copy_", "assemble", "time ratio"],
        [
            one_tile("2048 x 2048", torch.rand(SIDE, SIDE), [0, 0]),
            one_tile("2000 x 2000", torch.rand(2000, 2000), [24, 24]),
            one_tile("2000 x 2000, transposed", torch.rand(2000, 2000).T, [24, 24]),
            one_tile("32 x 32", torch.rand(32, 32), [24, 24]),
        ],
    )
