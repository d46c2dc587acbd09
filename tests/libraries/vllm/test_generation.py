"""vLLM's `LLM`, with the releases of examples/vllm. One run of generate.py serves all the tests."""

import json
import sys
from typing import NamedTuple

import pytest
import torch

from support import serving
from support.serving import CHUNK

pytestmark = pytest.mark.libraries

LENGTH = 12
STORY = "The old lighthouse keeper climbed the stairs, lit the lamp, and watched the ships go by. "


class Case(NamedTuple):
    model: str
    mode: str
    ranks: int = 1

    def __str__(self):
        return f"{self.model}-{self.mode}-{self.ranks}"


each_case = pytest.mark.parametrize(
    "case",
    [
        Case("distilgpt2", "eager"),
        Case("distilgpt2", "graphs"),
        Case("qwen3", "eager"),
        Case("qwen3", "graphs"),
        Case("llama", "eager"),
        Case("llama", "graphs", ranks=2),
        Case("qwen3_moe", "eager", ranks=2),
        Case("qwen3_moe", "graphs"),
    ],
    ids=str,
)


def input_of(case, folder):
    """A batch with a prompt longer than a chunk, the same again, and one that fits a graph."""
    model = serving.model_folder(case.model, folder)
    if case.model == "distilgpt2":
        tokens = serving.encode(model, STORY * 12)
    else:
        tokens = torch.randint(512, (222,), generator=torch.Generator().manual_seed(0)).tolist()
    options = {
        "model": model,
        "skip_tokenizer_init": True,
        "enforce_eager": case.mode == "eager",
        "tensor_parallel_size": case.ranks,
        "enable_expert_parallel": case.model == "qwen3_moe" and case.ranks > 1,
    }
    prompts = [tokens[:5], tokens[5:22], tokens[22:222]]
    batches = [prompts, prompts, [tokens[1:4]]]
    return {"options": serving.OPTIONS | options, "batches": batches, "length": LENGTH}


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    """Where the cases that pytest has selected have run."""
    folder = tmp_path_factory.mktemp("vllm")
    calls = [each.callspec for each in request.session.items if hasattr(each, "callspec")]
    cases = dict.fromkeys(x for call in calls for x in call.params.values() if isinstance(x, Case))
    files = []
    for case in cases or [Case("qwen3", "eager")]:
        files.append(folder / f"{case}.json")
        files[-1].write_text(json.dumps(input_of(case, folder)))
    command = sys.executable, serving.FOLDER / "generate.py", *files
    with serving.launched(*command, folder=folder, VLLM_ENABLE_V1_MULTIPROCESSING="0") as process:
        assert process.wait(serving.TIMEOUT) == 0
    return folder


@pytest.fixture
def run(case, folder):
    """The input and the output of a case."""
    given, output, log = (folder / f"{case}.{suffix}" for suffix in ("json", "out", "log"))
    assert output.exists(), log.read_text()
    return json.loads(given.read_text()) | json.loads(output.read_text())


@each_case
def test_the_tokens_are_those_of_transformers(run):
    for tokens in run["tokens"][0]:
        assert len(set(tokens)) > 2, "a model that repeats itself would hide a stale cache"
    for prompts, completions in zip(run["batches"], run["tokens"], strict=True):
        for prompt, tokens in zip(prompts, completions, strict=True):
            assert len(tokens) == LENGTH
            serving.assert_greedy(run["options"]["model"], prompt, tokens)


@each_case
def test_every_rank_prefills_in_chunks_reuses_the_prefix_and_replays(case, run):
    assert run["cached"] == [[0, 0, 0], [0, 0, CHUNK], [0]]
    assert [rank["device"] for rank in run["ranks"]] == [f"npu:{i}" for i in range(case.ranks)]
    for rank in run["ranks"]:
        prefills = [[size for size in steps if size > 1] for steps in rank["chunks"].values()]
        assert prefills == [[5], [17], [CHUNK - 22, 222 - CHUNK], [5], [17], [200 - CHUNK], [3]]
        if case.mode == "graphs":
            # A whole graph for each step that only decodes, and pieces for the short prefill.
            assert rank["replays"] >= 3 * (LENGTH - 1) + 2
        else:
            assert rank["replays"] == 0


def test_the_report_has_only_host_waits(folder):
    assert serving.findings_in(folder) == set()
