"""Trains Llama-7B with FSDP2, as on real cards. Without them, ask whether it would fit:

torchnpu-sim plan --chip Ascend910B4 --ranks 8 -- python examples/train_llama.py
"""

import os

import torch
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from transformers import AutoModelForCausalLM, LlamaConfig

torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
torch.distributed.init_process_group("hccl")

model = AutoModelForCausalLM.from_config(LlamaConfig(use_cache=False))
model.gradient_checkpointing_enable()
for module in [*model.model.layers, model]:
    fully_shard(module, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
optimizer = torch.optim.AdamW(model.parameters())

for step, tokens in enumerate(torch.randint(32000, (100, 1, 4096)).npu(), 1):
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {step}: loss {loss.item():.3f}")
