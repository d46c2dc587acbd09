"""A matrix product computed tile by tile, and written back with one call to assemble."""

import torch

import torchnpu_sim

TILE = 32


def tiled_matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = a.new_empty(a.shape[0], b.shape[1])
    # A slice stops at the edge, so the last tiles come out ragged with no special case.
    tiles = [
        (a[row : row + TILE] @ b[:, column : column + TILE], [row, column])
        for row in range(0, out.shape[0], TILE)
        for column in range(0, out.shape[1], TILE)
    ]
    print(f"{len(tiles)} tiles; the last is {tuple(tiles[-1][0].shape)} at {tiles[-1][1]}")
    torchnpu_sim.assemble(tiles, out, parallel=True)
    return out


def main() -> None:
    torch.manual_seed(0)
    a = torch.randn(100, 48, device="npu", requires_grad=True)
    b = torch.randn(48, 70, device="npu")
    product = tiled_matmul(a, b)
    torch.testing.assert_close(product.cpu(), a.cpu() @ b.cpu())
    product.sum().backward()
    torch.testing.assert_close(a.grad.cpu(), b.cpu().sum(1).expand(100, 48))
    print("The product and its gradient match the CPU's.")


if __name__ == "__main__":
    main()
