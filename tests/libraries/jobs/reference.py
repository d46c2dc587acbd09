"""The tiny models that jobs train, and the plain loop on the CPU that they are checked against."""

import copy

import torch
import transformers

STEPS = 4
LEARNING_RATE = 1e-2
SIZES = {
    "vocab_size": 32,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
}
TOKENS = torch.randint(3, 32, (4, 8), generator=torch.Generator().manual_seed(0))

# With these, a Trainer does what `train_on_cpu` does.
TRAINER_ARGUMENTS = {
    "output_dir": "out",
    "max_steps": STEPS,
    "per_device_train_batch_size": len(TOKENS),
    "learning_rate": LEARNING_RATE,
    "lr_scheduler_type": "constant",
    "max_grad_norm": 0,
    "logging_steps": 1,
    "report_to": [],
    "disable_tqdm": True,
}


def tiny_model(config_class=transformers.LlamaConfig, **options):
    """Has the same random weights in every process."""
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config_class(**SIZES, **options))


def adamw(model):
    return torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE, weight_decay=0)


def train_on_cpu(model):
    """The loss at each step of training a copy of the model on all of TOKENS."""
    model = copy.deepcopy(model).cpu()
    optimizer, losses = adamw(model), []
    for _ in range(STEPS):
        loss = model(TOKENS, labels=TOKENS).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def train_with(trainer, checkpoint=None):
    """The loss at each step."""
    trainer.train(checkpoint)
    assert trainer.model.device.type == "npu"
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


def assert_same_losses(actual, expected, tolerance=1e-3):
    assert expected[0] - expected[-1] > 10 * tolerance, "a job that learns nothing would pass"
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance)
