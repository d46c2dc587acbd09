"""The end-to-end check of to_padded_tensor: aligned and unaligned input, reported as JSON.

A case that fails has an "error" field, and the exit status is then 1.
"""

import json
import math
import warnings

import torch

import torchnpu_sim  # noqa: F401

CASES = {"32-byte aligned": [(32, 32), (16, 32), (8, 24)], "unaligned": [(5, 7), (3, 6), (1, 3)]}


def check(shapes: list[tuple[int, int]]) -> dict[str, object]:
    torch.npu.empty_cache()
    torch.npu.reset_peak_memory_stats()
    parts = [torch.arange(float(math.prod(shape))).reshape(shape) for shape in shapes]
    try:
        padded = torch.nested.nested_tensor(parts, device="npu").to_padded_tensor(padding=0.0)
        expected = torch.nested.nested_tensor(parts).to_padded_tensor(padding=0.0)
        torch.testing.assert_close(padded.cpu(), expected, rtol=0, atol=0)
    except (AssertionError, RuntimeError) as error:
        return {"input_shapes": shapes, "error": str(error)}
    free, total = torch.npu.mem_get_info()
    return {
        "input_shapes": shapes,
        "output_shape": padded.shape,
        "device": str(padded.device),
        "driver_memory_bytes": total - free,
        "pta_memory_bytes": torch.npu.max_memory_allocated(),
    }


def main() -> None:
    warnings.filterwarnings("ignore", "The PyTorch API of nested tensors")
    cases = {name: check(shapes) for name, shapes in CASES.items()}
    print(json.dumps({"target_api": "torch.nested.to_padded_tensor", "cases": cases}, indent=2))
    raise SystemExit(any("error" in case for case in cases.values()))


if __name__ == "__main__":
    main()
