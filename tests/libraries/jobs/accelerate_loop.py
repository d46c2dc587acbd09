"""A loop of one's own under Accelerator, with float16 autocast and gradient accumulation."""

import accelerate
import torch
from reference import STEPS, TOKENS, adamw, assert_same_losses, tiny_model, train_on_cpu

assert accelerate.utils.is_npu_available()
assert not accelerate.utils.is_cuda_available()

model = tiny_model()
expected = train_on_cpu(model)

accelerator = accelerate.Accelerator(mixed_precision="fp16", gradient_accumulation_steps=2)
halves = torch.utils.data.DataLoader(TOKENS, batch_size=len(TOKENS) // 2)
model, optimizer, halves = accelerator.prepare(model, adamw(model), halves)
assert accelerator.device.type == model.device.type == "npu"
assert accelerator.scaler.is_enabled()

losses = [0.0] * STEPS
for step in range(STEPS):
    for tokens in halves:
        with accelerator.accumulate(model):
            loss = model(tokens, labels=tokens).loss
            accelerator.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
        losses[step] += loss.item() / 2
assert_same_losses(losses, expected, tolerance=1e-2)
