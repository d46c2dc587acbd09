"""`flash_attention_2`, which is npu_fusion_attention here, on full and on padded batches."""

import torch
from reference import TOKENS, tiny_model


def results_on(device, attention, mask):
    # Large weights make attention sharp, so that a wrong mask shows in half precision.
    model = tiny_model(initializer_range=0.2).to(device, torch.float16)
    model.set_attn_implementation(attention)
    tokens, mask = TOKENS.to(device), mask.to(device)
    logits = model(tokens, attention_mask=mask).logits[mask]
    logits.float().square().mean().backward()
    return logits, model.model.layers[0].self_attn.q_proj.weight.grad


for lengths in ([8, 8, 8, 8], [8, 3, 5, 1]):
    mask = torch.arange(8).flip(0) < torch.tensor(lengths)[:, None]  # padded on the left
    with torch.profiler.profile() as profile:
        actual = results_on("npu", "flash_attention_2", mask)
    assert "npu::npu_fusion_attention" in {event.name for event in profile.events()}
    for ours, expected in zip(actual, results_on("cpu", "eager", mask), strict=True):
        assert (ours.cpu() - expected).abs().max() < 0.01 * expected.abs().max()
