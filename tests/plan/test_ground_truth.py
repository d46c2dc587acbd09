"""Memory figures that people have published from real chips."""

import pytest
import torch

from support.warm import run_warm, warm
from torchnpu_sim import _C

MIB, GIB = 2**20, 2**30


def attend_over_blocks(blocks, query, gain):
    """The plain form of attention residuals that Liger-Kernel compares its own with."""
    wide = blocks.float()
    norm = (wide.pow(2).mean(-1, keepdim=True) + 1e-6).sqrt()
    keys = (wide / norm).to(blocks.dtype) * gain
    shares = torch.einsum("d,nbtd->nbt", query.float(), keys.float()).softmax(0)
    return torch.einsum("nbt,nbtd->btd", shares, blocks.float()).to(blocks.dtype)


@pytest.mark.parametrize(
    ("tokens", "on_the_chip"),
    [(1024, 1104.102), (2048, 2208.165), (4096, 4416.290), (8192, 8832.539)],
)
@warm(TORCHNPU_SIM_CHIP="Ascend910B4")
def test_the_peak_of_attention_residuals(tokens, on_the_chip):
    """linkedin/Liger-Kernel, pull request 1210: the median of ten passes, gradients kept."""
    _C.start_planning()
    options = {"device": "npu", "dtype": torch.bfloat16}
    blocks = torch.randn(8, 1, tokens, 4096, **options, requires_grad=True)
    query, gain = torch.randn(4096, **options) * 0.02, torch.ones(4096, **options)

    def one_pass():
        torch.npu.reset_peak_memory_stats()
        result = attend_over_blocks(blocks, query, gain)
        result.backward(torch.randn_like(result), retain_graph=True)
        return torch.npu.max_memory_allocated() / MIB

    peaks = sorted(one_pass() for _ in range(10))
    assert peaks[5] == pytest.approx(on_the_chip, abs=0.001)


def qwen_72b_in_loading_order():
    """Qwen1.5-72B's shapes. Files of 4 GB follow the model's order, and each is read by name."""
    width, inner, vocabulary = 8192, 24576, 152064
    layer = {}
    for name in "qkv":
        layer[f"self_attn.{name}_proj.weight"] = (width, width)
        layer[f"self_attn.{name}_proj.bias"] = (width,)
    layer["self_attn.o_proj.weight"] = (width, width)
    layer["mlp.gate_proj.weight"] = layer["mlp.up_proj.weight"] = (inner, width)
    layer["mlp.down_proj.weight"] = (width, inner)
    layer["input_layernorm.weight"] = layer["post_attention_layernorm.weight"] = (width,)
    shapes = {"model.embed_tokens.weight": (vocabulary, width)}
    shapes |= {f"model.layers.{i}.{name}": size for i in range(80) for name, size in layer.items()}

    file, room = [], 4e9
    for name, shape in shapes.items():
        nbytes = 2 * torch.Size(shape).numel()
        if nbytes > room:
            yield from (shapes[each] for each in sorted(file))
            file, room = [], 4e9
        file.append(name)
        room -= nbytes


def load_until_full(on_the_chip):
    _C.start_planning()
    weights, states = [], []

    def load():
        for shape in qwen_72b_in_loading_order():
            allocated, reserved = torch.npu.memory_allocated(), torch.npu.memory_reserved()
            weights.append(torch.empty(shape, dtype=torch.bfloat16).to("npu"))
            asked = (torch.npu.memory_reserved() - reserved) // MIB
            states.append((asked, round(allocated / GIB, 2), round(reserved / GIB, 2)))

    with pytest.raises(torch.OutOfMemoryError):
        load()
    assert on_the_chip in states
    # The chip also held a context, so the allocator alone gets a little further.
    assert 0 < torch.npu.memory_reserved() / GIB - on_the_chip[2] < 1


@pytest.mark.parametrize(
    ("chip", "on_the_chip"),
    [("Ascend910B3", (386, 59.57, 60.06)), ("Ascend910B4", (130, 28.45, 28.67))],
)
def test_loading_passes_the_state_in_which_a_chip_ran_out(chip, on_the_chip):
    """hiyouga/LlamaFactory, issues 5491 and 4277: MiB asked for, GiB allocated, GiB reserved."""
    run_warm(load_until_full, on_the_chip, env={"TORCHNPU_SIM_CHIP": chip})
