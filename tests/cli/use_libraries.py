"""Run by test_libraries.py. It names neither torchnpu_sim nor torch_npu."""

import copy

import accelerate
import diffusers
import torch
import torch.nn.functional as F
import transformers
from diffusers.models.activations import GEGLU
from diffusers.models.normalization import RMSNorm

STEPS = 4


def check_detection():
    assert transformers.utils.is_torch_npu_available()
    assert accelerate.utils.is_npu_available()
    assert diffusers.utils.is_torch_npu_available()
    assert not accelerate.utils.is_cuda_available()


def check_trainer():
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=32, num_hidden_layers=1, **sizes)
    model = transformers.LlamaForCausalLM(config)
    tokens = torch.randint(32, (4, 8))

    reference, expected = copy.deepcopy(model), []
    optimizer = torch.optim.AdamW(reference.parameters(), lr=1e-2, weight_decay=0)
    for _ in range(STEPS):
        loss = reference(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        expected.append(loss.item())

    def train(resume=None, **options):
        arguments = transformers.TrainingArguments(
            "out",
            max_steps=STEPS,
            per_device_train_batch_size=len(tokens),
            learning_rate=1e-2,
            lr_scheduler_type="constant",
            max_grad_norm=0,
            logging_steps=1,
            save_steps=2,
            report_to=[],
            disable_tqdm=True,
            **options,
        )
        rows = [{"input_ids": row, "labels": row} for row in tokens]
        trainer = transformers.Trainer(copy.deepcopy(model), arguments, train_dataset=rows)
        trainer.train(resume)
        assert trainer.model.device.type == "npu"
        return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]

    torch.testing.assert_close(train(), expected, rtol=0, atol=1e-3)
    torch.testing.assert_close(train("out/checkpoint-2"), expected, rtol=0, atol=1e-3)
    torch.testing.assert_close(train(optim="adamw_torch_npu_fused"), expected, rtol=0, atol=1e-3)


def check_accelerate():
    accelerator = accelerate.Accelerator()
    layer = accelerator.prepare(torch.nn.Linear(2, 2))
    assert accelerator.device.type == layer.weight.device.type == "npu"


def check_diffusers():
    unet = diffusers.UNet2DModel(
        block_out_channels=(8,),
        down_block_types=("AttnDownBlock2D",),
        up_block_types=("AttnUpBlock2D",),
        layers_per_block=1,
        norm_num_groups=2,
    )
    noise = torch.randn(1, 3, 4, 4)
    expected = unet(noise, 3).sample
    actual = unet.to("npu")(noise.to("npu"), 3).sample
    torch.testing.assert_close(actual.cpu(), expected, rtol=1e-4, atol=1e-4)

    # These two call fused operators whenever they find torch_npu.
    x, geglu, norm = torch.randn(2, 4), GEGLU(4, 3), RMSNorm(4, eps=1e-6)
    value, gate = geglu.proj(x).chunk(2, -1)
    expected = value * F.gelu(gate, approximate="tanh")
    torch.testing.assert_close(geglu.to("npu")(x.to("npu")).cpu(), expected)
    torch.testing.assert_close(norm.to("npu")(x.to("npu")).cpu(), F.rms_norm(x, [4], eps=1e-6))


if __name__ == "__main__":
    torch.manual_seed(0)
    check_detection()
    check_trainer()
    check_accelerate()
    check_diffusers()
