"""Trains for as many steps as the argument says, and keeps only the last checkpoint."""

import sys

import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

config = LlamaConfig(
    vocab_size=1024,
    hidden_size=128,
    intermediate_size=1024,
    num_hidden_layers=1,
    num_attention_heads=2,
)
model = LlamaForCausalLM(config)
model.save_pretrained("initial")
tokens = torch.randint(1024, (64, 16))
arguments = TrainingArguments(
    "out", max_steps=int(sys.argv[1]), save_steps=1, save_total_limit=1, report_to=[]
)
data = [{"input_ids": row, "labels": row} for row in tokens]
Trainer(model, arguments, train_dataset=data).train(resume_from_checkpoint=len(sys.argv) > 2)
