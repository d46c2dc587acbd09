"""Trainer finds the npu, trains, resumes from a checkpoint, and takes torch_npu's optimizer."""

import transformers
from reference import (
    TOKENS,
    TRAINER_ARGUMENTS,
    assert_same_losses,
    tiny_model,
    train_on_cpu,
    train_with,
)


def trainer(**options):
    arguments = transformers.TrainingArguments(**TRAINER_ARGUMENTS, save_steps=2, **options)
    rows = [{"input_ids": row, "labels": row} for row in TOKENS]
    return transformers.Trainer(tiny_model(), arguments, train_dataset=rows)


assert transformers.utils.is_torch_npu_available()
expected = train_on_cpu(tiny_model())
assert_same_losses(train_with(trainer()), expected)
assert_same_losses(train_with(trainer(), "out/checkpoint-2"), expected)
assert_same_losses(train_with(trainer(optim="adamw_torch_npu_fused")), expected)
