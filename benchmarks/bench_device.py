"""The device against the CPU: single operators, a transformer, host memory, rules and sanitizer."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Callable

import torch
from timing import duration, medians, print_table
from transformers import GPT2Config, GPT2LMHeadModel

import torchnpu_sim  # noqa: F401
from torchnpu_sim._rules import without_chip_rules

Call = Callable[[], object]
ADDS_PER_CALL = 100


def small_add(device: str) -> Call:
    a, b = torch.ones(8, device=device), torch.ones(8, device=device)

    def run() -> None:
        for _ in range(ADDS_PER_CALL):
            a + b

    return run


def large_add(device: str) -> Call:
    a, b = torch.ones(1 << 20, device=device), torch.ones(1 << 20, device=device)
    return lambda: a + b


def language_model(device: str) -> GPT2LMHeadModel:
    torch.manual_seed(0)
    config = GPT2Config(
        n_layer=4, n_embd=384, n_head=6, vocab_size=8192, bos_token_id=0, eos_token_id=0
    )
    return GPT2LMHeadModel(config).to(device)


def training_step(device: str) -> Call:
    model = language_model(device).train()
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(8192, (4, 128)).to(device)

    def step() -> None:
        logits = model(tokens).logits
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def generation(device: str) -> Call:
    model = language_model(device).eval()
    prompt = torch.randint(1, 8192, (1, 8)).to(device)
    options = {"min_new_tokens": 32, "max_new_tokens": 32, "do_sample": False, "pad_token_id": 0}
    return lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), **options)


def copying_add(size: int) -> Call:
    """What torch's stock fallback does: operands to the host, the CPU's kernel, the result back."""
    a, b = torch.ones(size, device="npu"), torch.ones(size, device="npu")
    return without_chip_rules(lambda: (a.cpu() + b.cpu()).to("npu"))


def in_new_process(task: str, **environment: str) -> float:
    command = [sys.executable, __file__, task]
    output = subprocess.check_output(command, env=os.environ | environment)
    return float(json.loads(output))


def run_task(task: str) -> float:
    """Measurements that need a process of their own."""
    if task == "step":
        time = medians({device: training_step(device) for device in ("cpu", "npu")}, rounds=9)
        return time["npu"] / time["cpu"]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    step = training_step(task)
    for _ in range(5):
        step()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def compare(
    name: str, workload: Callable[[str], Call], per_call: int = 1, copying: Call | None = None
) -> list[str]:
    calls = {device: workload(device) for device in ("cpu", "npu")}
    time = medians(calls | ({"copying": copying} if copying else {}), rounds=31 if copying else 11)
    cpu, npu = time["cpu"] / per_call, time["npu"] / per_call
    baseline = f"{time['copying'] / cpu:.1f}" if copying else "-"
    return [name, duration(cpu), duration(npu), f"{npu / cpu:.2f}", baseline]


def main() -> None:
    # First, because a child's peak starts at its parent's.
    cpu_peak, npu_peak = in_new_process("cpu"), in_new_process("npu")
    print_table(
        "The device against the CPU",
        ["work", "CPU", "npu", "npu / CPU", "copying / CPU"],
        [
            compare("add, 8 elements", small_add, ADDS_PER_CALL, copying_add(8)),
            compare("add, 1M elements", large_add, copying=copying_add(1 << 20)),
            compare("GPT-2 training step", training_step),
            compare("GPT-2 generation, per token", generation, 32),
            [
                "peak host memory in training",
                f"{cpu_peak:.0f} MiB",
                f"{npu_peak:.0f} MiB",
                f"{npu_peak / cpu_peak:.2f}",
                "-",
            ],
        ],
    )
    add = small_add("npu")
    time = medians({"on": add, "off": without_chip_rules(add)}, rounds=61)
    sanitized = in_new_process("step", TORCHNPU_SIM_SANITIZE="1") / in_new_process("step")
    print_table(
        "The cost of checking",
        ["check", "work", "on / off"],
        [
            ["chip rules", "add, 8 elements", f"{time['on'] / time['off']:.2f}"],
            ["sanitizer", "GPT-2 training step", f"{sanitized:.2f}"],
        ],
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(run_task(sys.argv[1])))
    else:
        main()
