"""What `torchnpu-sim plan` costs the host for jobs of full size."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table


def llama_7b_under_trainer() -> None:
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_config(
        transformers.LlamaConfig(), dtype=torch.bfloat16
    )
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(32000, (16, 2048))]
    arguments = transformers.TrainingArguments("out", per_device_train_batch_size=1, bf16=True)
    transformers.Trainer(model, arguments, train_dataset=rows).train()


def llama_70b_with_fsdp2() -> None:
    import torch
    import torch_npu  # type: ignore[import-not-found]  # noqa: F401
    import transformers
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    torch.distributed.init_process_group("hccl")
    config = transformers.LlamaConfig(
        hidden_size=8192,
        intermediate_size=28672,
        num_hidden_layers=80,
        num_attention_heads=64,
        num_key_value_heads=8,
        use_cache=False,
    )
    model = transformers.AutoModelForCausalLM.from_config(config)
    model.gradient_checkpointing_enable()
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    for module in (*model.model.layers, model):
        fully_shard(module, mp_policy=policy)
    optimizer = torch.optim.AdamW(model.parameters())
    for ids in torch.randint(32000, (16, 1, 4096), device="npu"):
        model(ids, labels=ids).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()


JOBS = {llama_7b_under_trainer: 1, llama_70b_with_fsdp2: 64}  # with their ranks


def measure(job: str, ranks: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "torchnpu_sim", "plan", "--chip", "Ascend910B3"]
        command += ["--ranks", str(ranks)] if ranks > 1 else []
        command += ["--report", str(report), "--", sys.executable, os.path.abspath(__file__), job]
        with Path(folder, "log").open("w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
            usage = os.wait4(process.pid, 0)[2]
            seconds = time.perf_counter() - start
            log.seek(0)
            output = log.read()
        verdict = json.loads(report.read_text())["plan"]["verdict"] if report.exists() else None
    if verdict not in ("fits", "marginal", "does not fit") or "Traceback" in output:
        sys.exit(output)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return [job, f"{seconds:.1f}", f"{cpu_seconds:.1f}", f"{usage.ru_maxrss / 2**20:.2f}", verdict]


if __name__ == "__main__":
    if len(sys.argv) > 1:
        globals()[sys.argv[1]]()
    else:
        print_table(
            "Planning three steps",
            ["Job", "Seconds", "CPU seconds", "Host GiB", "Verdict"],
            [measure(job.__name__, ranks) for job, ranks in JOBS.items()],
        )
