"""A decode step of a small Llama, replayed from a graph and run eagerly."""

import torch
from timing import duration, medians, print_table
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

import torchnpu_sim  # noqa: F401

PROMPT = 64


@torch.no_grad()
def compare(width: int, layers: int) -> list[str]:
    torch.manual_seed(0)
    config = LlamaConfig(
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=layers,
        num_attention_heads=4,
        vocab_size=4096,
    )
    model = LlamaForCausalLM(config).eval().npu()
    cache = StaticCache(config, max_cache_len=2 * PROMPT)
    model(torch.randint(4096, (1, PROMPT), device="npu"), cache=cache)
    token = torch.ones(1, 1, dtype=torch.int64, device="npu")
    mask = torch.arange(2 * PROMPT, device="npu").le(PROMPT).view(1, 1, 1, -1)

    def step() -> torch.Tensor:
        for layer in cache.layers:  # so that every step is the same
            layer.cumulative_length.fill_(PROMPT)
        return model(token, attention_mask=mask, cache=cache).logits

    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        logits = step()
    graph.replay()
    torch.testing.assert_close(logits, step())

    times = medians({"eager": step, "replayed": graph.replay})
    ratio = times["replayed"] / times["eager"]
    return [f"{layers} layers of width {width}", *map(duration, times.values()), f"{ratio:.2f}"]


if __name__ == "__main__":
    header = ["decode step", "eager", "replayed", "replayed / eager"]
    print_table("Graphs", header, [compare(128, 2), compare(384, 4)])
