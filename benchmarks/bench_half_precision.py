"""16-bit work on the device, against the CPU in float32 and in the same dtype."""

from collections.abc import Callable

import torch
from timing import duration, medians, print_table
from torch.nn import functional as F
from transformers import LlamaConfig, LlamaForCausalLM, ResNetConfig, ResNetForImageClassification

import torchnpu_sim  # noqa: F401

Call = Callable[[], object]
Workload = Callable[[str, torch.dtype], Call]


def training_step(model: torch.nn.Module, inputs: torch.Tensor, labels: torch.Tensor) -> Call:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

    def step() -> None:
        F.cross_entropy(model(inputs).logits.flatten(0, -2).float(), labels.flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def llama(device: str, dtype: torch.dtype) -> Call:
    torch.manual_seed(0)
    config = LlamaConfig(
        num_hidden_layers=2,
        hidden_size=256,
        intermediate_size=704,
        num_attention_heads=4,
        vocab_size=2048,
    )
    tokens = torch.randint(2048, (2, 128)).to(device)
    return training_step(LlamaForCausalLM(config).to(device, dtype), tokens, tokens)


def resnet(device: str, dtype: torch.dtype) -> Call:
    torch.manual_seed(0)
    config = ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[32, 64, 128, 256], num_labels=10
    )
    images, labels = torch.randn(8, 3, 96, 96).to(device, dtype), torch.randint(10, (8,)).to(device)
    return training_step(ResNetForImageClassification(config).to(device, dtype), images, labels)


def one_row(transposed: bool) -> Workload:
    def make(device: str, dtype: torch.dtype) -> Call:
        row, weight = (torch.randn(size, 2048).to(device, dtype) for size in (1, 2048))
        right = weight.t() if transposed else weight
        return lambda: row @ right

    return make


def compare(name: str, workload: Workload, dtype: torch.dtype) -> list[str]:
    sides = [("cpu", torch.float32), ("cpu", dtype), ("npu", dtype)]
    times = medians({str(side): workload(*side) for side in sides}, rounds=7)
    wide, narrow, npu = times.values()
    ratios = (f"{npu / wide:.2f}", f"{npu / narrow:.2f}")
    return [name, str(dtype).removeprefix("torch."), *map(duration, times.values()), *ratios]


if __name__ == "__main__":
    WORKLOADS = {
        "Llama training step": llama,
        "ResNet training step": resnet,
        "one row, `x @ w.T`": one_row(transposed=True),
        "one row, `x @ w`": one_row(transposed=False),
    }
    print_table(
        "Half precision",
        ["work", "dtype", "CPU float32", "CPU 16-bit", "npu", "npu / float32", "npu / 16-bit"],
        [
            compare(name, workload, dtype)
            for name, workload in WORKLOADS.items()
            for dtype in (torch.bfloat16, torch.float16)
        ],
    )
