"""Generates with vLLM. It names neither torchnpu_sim nor torch_npu.

Each argument is a JSON file with the options of an `LLM` and batches of prompts. Beside it go a
`.log`, and an `.out` with the tokens and with what each rank saw.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

import torch
from vllm import LLM, SamplingParams


def watch(worker):
    """Runs in each rank, after the start-up."""
    seen = worker.seen = {"device": str(worker.device), "replays": 0, "chunks": {}}
    replay, execute_model = torch.npu.NPUGraph.replay, worker.model_runner.execute_model

    def counted_replay(graph):
        seen["replays"] += 1
        replay(graph)

    def noted_step(step, *args, **kwargs):
        for request, tokens in step.num_scheduled_tokens.items():
            seen["chunks"].setdefault(request, []).append(tokens)
        return execute_model(step, *args, **kwargs)

    torch.npu.NPUGraph.replay, worker.model_runner.execute_model = counted_replay, noted_step


def generate(path):
    with path.with_suffix(".log").open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    case = json.loads(path.read_text())
    llm = LLM(**case["options"])
    llm.collective_rpc(watch)
    greedy = SamplingParams(temperature=0, max_tokens=case["length"], ignore_eos=True)
    batches = [llm.generate(prompts, greedy, use_tqdm=False) for prompts in case["batches"]]
    result = {
        "tokens": [[list(each.outputs[0].token_ids) for each in outputs] for outputs in batches],
        "cached": [[each.num_cached_tokens for each in outputs] for outputs in batches],
        "ranks": llm.collective_rpc(lambda worker: worker.seen),
    }
    llm.llm_engine.engine_core.shutdown()
    path.with_suffix(".out").write_text(json.dumps(result))


if __name__ == "__main__":
    # vllm-ascend serves one model in a process, and a fork saves importing vLLM again.
    for argument in sys.argv[1:]:
        child = multiprocessing.get_context("fork").Process(target=generate, args=[Path(argument)])
        child.start()
        child.join()
