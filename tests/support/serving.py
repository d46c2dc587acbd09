"""What the tests of vLLM share: its models, its environment, and transformers as the judge."""

import contextlib
import functools
import os
import runpy
import signal
import subprocess
import sys

import torch

from support import ROOT
from support.launcher import CLEAN
from support.ranks import LOOPBACK
from torchnpu_sim import Report

FOLDER = ROOT / "tests/libraries/vllm"
TIMEOUT = 1200

# A longer prompt is prefilled in chunks. It is also the size of a block of the prefix cache.
CHUNK = 128
OPTIONS = {
    "dtype": "float16",
    "max_model_len": 512,
    "max_num_seqs": 4,
    "max_num_batched_tokens": CHUNK,
    "gpu_memory_utilization": 0.5,
    "additional_config": {"enable_cpu_binding": False},
}

_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "HF_HUB_OFFLINE": "1",
    "PYTHONPATH": os.pathsep.join(map(str, [ROOT, FOLDER / "stubs"])),
    **LOOPBACK,
}
_SIZES = {
    "vocab_size": 512,
    "hidden_size": 256,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 128,
    "initializer_range": 0.06,  # with the default, tokens would hardly depend on their context
}
_EXPERTS = {"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 128}
_TINY = {"qwen3": {}, "llama": {}, "qwen3_moe": {**_EXPERTS, "norm_topk_prob": True}}


@functools.cache
def _transformers():
    runpy.run_path(str(FOLDER / "stubs/sitecustomize.py"))
    import transformers

    return transformers


def model_folder(name, parent):
    """Downloads distilgpt2, or saves a tiny model of that type with random weights."""
    if name == "distilgpt2":
        from huggingface_hub import snapshot_download

        files = ["*.json", "*.txt", "model.safetensors"]
        return snapshot_download("distilbert/distilgpt2", allow_patterns=files)
    torch.manual_seed(0)
    config = _transformers().AutoConfig.for_model(name, **_SIZES, **_TINY[name])
    _transformers().AutoModelForCausalLM.from_config(config).half().save_pretrained(parent / name)
    return str(parent / name)


def encode(folder, text):
    return _transformers().AutoTokenizer.from_pretrained(folder).encode(text)


@functools.cache
def _judge(folder):
    return _transformers().AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def assert_greedy(folder, prompt, tokens):
    """Each token is within 0.05 of transformers' best logit: float16 may settle a tie otherwise."""
    with torch.no_grad():
        logits = _judge(folder)(torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :]
    shortfalls = logits.max(1).values - logits[range(len(tokens)), tokens]
    assert shortfalls.max() <= 0.05, f"{tokens} fall short by {shortfalls}"


@contextlib.contextmanager
def launched(*command, folder, **env):
    """The launcher's process, with the sanitizer and `folder` as its home. It writes `log`."""
    flags = ["--sanitize", "--memory", "1GiB", "--report", "npu.json"]
    home = {"HOME": str(folder), "XDG_CACHE_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "torchnpu_sim", "run", *flags, "--", *map(str, command)],
            env=os.environ | CLEAN | _ENVIRONMENT | home | env,
            cwd=folder,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # vLLM's workers outlive a failed engine
        process.wait()
        print((folder / "log").read_text())


def findings_in(folder):
    """The kind, package and operator of all that was reported, bar host waits."""
    report = Report.load(folder / "npu.json")
    assert report.peak_memory[0].allocated_bytes > 0
    kept = (each for each in report.findings if each.kind != "synchronization")
    return {f"{each.kind} {each.package} {each.op}" for each in kept}
