"""Small random configurations of real models, on the default chip against the CPU."""

import copy

import pytest
import torch
import transformers

GPT2 = {"n_layer": 2, "n_embd": 32, "n_head": 2, "vocab_size": 99, "bos_token_id": 0}
LLAMA = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": 99}


def twins(model):
    return copy.deepcopy(model).npu(), model


@pytest.mark.parametrize(
    "config",
    [
        transformers.GPT2Config(**GPT2, eos_token_id=0, tie_word_embeddings=True),
        transformers.LlamaConfig(**LLAMA, num_attention_heads=4, num_key_value_heads=2),
    ],
    ids=["gpt2", "llama"],
)
def test_a_language_model_trains_and_generates(config):
    tokens = torch.randint(1, 99, (2, 9))
    results = []
    for model in twins(transformers.AutoModelForCausalLM.from_config(config).eval()):
        batch = tokens.to(model.device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for _ in range(3):
            output = model(batch, labels=batch)
            output.loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        generated = model.generate(
            batch, attention_mask=torch.ones_like(batch), max_new_tokens=8, pad_token_id=0
        )
        results.append((output.loss, output.logits, generated))
    assert results[0][2].is_npu
    torch.testing.assert_close(*results, check_device=False)


def test_a_resnet_trains():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
    images, labels = torch.randn(2, 3, 32, 32), torch.tensor([0, 1])
    results = []
    for model in twins(transformers.ResNetForImageClassification(config)):
        output = model(images.to(model.device), labels=labels.to(model.device))
        output.loss.backward()
        results.append((output.logits, [p.grad for p in model.parameters()], [*model.buffers()]))
    torch.testing.assert_close(*results, check_device=False)
