"""Mixtral, with the default implementation of its experts: a backward pass, and generation."""

import torch
import transformers
from reference import TOKENS, tiny_model


def results_on(device, **options):
    model = tiny_model(transformers.MixtralConfig, num_local_experts=4, **options).to(device)
    tokens = TOKENS.to(device)
    output = model(tokens, labels=tokens, output_router_logits=True)
    output.loss.backward()
    return {
        "logits": output.logits,
        "generated": model.eval().generate(tokens, max_new_tokens=4, do_sample=False),
        **{name: parameter.grad for name, parameter in model.named_parameters()},
    }


expected = results_on("cpu", experts_implementation="eager")
torch.testing.assert_close(results_on("npu"), expected, check_device=False)
