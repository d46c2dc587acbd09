"""The fused operators on the simulator, against torch's nearest equivalent on the CPU."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from timing import duration, medians, print_table

import torchnpu_sim  # noqa: F401

npu = torch.ops.npu


def row(name: str, ours: Callable[[], object], peer: Callable[[], object]) -> list[str]:
    times = medians({"npu": ours, "cpu": peer}, rounds=5)
    return [
        name,
        duration(times["npu"]),
        duration(times["cpu"]),
        f"{times['npu'] / times['cpu']:.2f}",
    ]


def main() -> None:
    q, x, gamma = torch.randn(1, 8, 1024, 64), torch.randn(512, 1024), torch.randn(1024)
    q_npu, x_npu, gamma_npu = q.npu(), x.npu(), gamma.npu()
    mask = torch.ones(2048, 2048, dtype=torch.bool, device="npu").triu(1)
    options = {"atten_mask": mask, "sparse_mode": 3, "scale": 0.125}
    rows = [
        row(
            "causal attention, 8 heads of 1024 x 64",
            lambda: npu.npu_fusion_attention(q_npu, q_npu, q_npu, 8, "BNSD", **options),
            lambda: F.scaled_dot_product_attention(q, q, q, is_causal=True),
        ),
        row(
            "rms_norm, 512 x 1024",
            lambda: npu.npu_rms_norm(x_npu, gamma_npu),
            lambda: F.rms_norm(x, [1024], gamma),
        ),
        row(
            "swiglu, 512 x 1024",
            lambda: npu.npu_swiglu(x_npu),
            lambda: F.silu(x[:, :512]) * x[:, 512:],
        ),
    ]
    print_table("Fused operators (float32)", ["Work", "npu", "CPU", "Ratio"], rows)


if __name__ == "__main__":
    main()
