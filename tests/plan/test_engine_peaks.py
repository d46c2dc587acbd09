"""A plan makes the allocations of a computed run, in their order."""

import json
import tempfile

import pytest
import torch
import torch.nn.functional as F

from support.warm import TRANSFORMERS, run_warm
from torchnpu_sim import _C

SHAPE = {
    "vocab_size": 1024,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}


def language_model(kind="llama", **options):
    import transformers

    config = transformers.AutoConfig.for_model(kind, **SHAPE, **options)
    return transformers.AutoModelForCausalLM.from_config(config)


def train(model, **options):
    import transformers

    rows = [{"input_ids": row, "labels": row} for row in torch.randint(1024, (8, 64))]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder, max_steps=2, per_device_train_batch_size=4, save_strategy="no", **options
        )
        assert transformers.Trainer(model, arguments, train_dataset=rows).train().global_step == 2


def trainer():
    train(language_model(), bf16=True)
    train(language_model(attention_dropout=0.1), optim="adamw_torch", gradient_checkpointing=True)
    train(language_model("mixtral", num_local_experts=4).bfloat16())


def generate():
    model = language_model().to("npu", torch.bfloat16).eval()
    ids = torch.randint(3, 1024, (2, 32), device="npu")
    mask = torch.ones_like(ids)
    mask[0, :5] = 0
    for options in ({}, {"do_sample": True, "top_p": 0.9}, {"num_beams": 2}):
        tokens = model.generate(
            ids, attention_mask=mask, min_new_tokens=4, max_new_tokens=4, **options
        )
        assert tokens.shape == (2, 36)


def vision():
    layers = torch.nn.Sequential(
        torch.nn.Conv2d(3, 32, 3),
        torch.nn.BatchNorm2d(32),
        torch.nn.ReLU(inplace=True),
        torch.nn.MaxPool2d(2),
        torch.nn.GroupNorm(4, 32),
        torch.nn.Flatten(2),
        torch.nn.Linear(225, 64),
        torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True),
    ).npu()
    optimizer = torch.optim.SGD(layers.parameters(), 0.01, momentum=0.9)
    for dtype in (torch.float16, torch.bfloat16):
        with torch.autocast("npu", dtype):
            logits = layers(torch.randn(8, 3, 32, 32).npu()).mean(1)
            F.cross_entropy(logits, torch.arange(8).npu()).backward()
        optimizer.step()


def fused_operators():
    import torch_npu

    x = torch.randn(2, 4, 64, 64, device="npu", dtype=torch.float16, requires_grad=True)
    gamma = torch.ones(64, device="npu", dtype=torch.float16, requires_grad=True)
    y = torch_npu.npu_rms_norm(x, gamma)[0]
    y = torch_npu.npu_rotary_mul(y, x[:1, :1].detach(), x[:1, :1].detach())
    y = torch_npu.npu_fusion_attention(y, y, x, 4, "BNSD", keep_prob=0.9)[0]
    torch_npu.npu_swiglu(y).sum().backward()
    with torch.no_grad():
        torch_npu.npu_add_rms_norm(x, y, gamma)  # a reference kernel
        torch.add(x, 1, out=x.new_empty(0))


def print_allocations(job, plans):
    if plans:
        _C.start_planning(largest_real=4096)
    torch.npu.memory._record_memory_history(context=None)
    globals()[job]()
    trace = torch.npu.memory._snapshot()["device_traces"][0]
    figures = {
        "peaks": [torch.npu.max_memory_allocated(), torch.npu.max_memory_reserved()],
        "sizes": [each["size"] for each in trace if each["action"] == "alloc"],
        **_C.plan_counters(),
    }
    print("\nFIGURES", json.dumps(figures))


def allocations(job, plans):
    output = run_warm(print_allocations, job, plans, imports=TRANSFORMERS)
    return json.loads(output.split("FIGURES")[1].splitlines()[0])


@pytest.mark.parametrize("job", ["trainer", "generate", "vision", "fused_operators"])
def test_a_plan_allocates_as_a_run_does(job):
    run, plan = allocations(job, plans=False), allocations(job, plans=True)
    assert plan["skipped"] > plan["launches"] / 4
    assert plan["peaks"] == run["peaks"]
    assert plan["sizes"] == run["sizes"]
