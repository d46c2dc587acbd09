"""The verdict, the parts of the peak, and the stored form."""

import dataclasses
import json
import random

import pytest
import torch

import torchnpu_sim
from support import isolated, run_isolated
from support.planning import MIB, start_plan
from support.warm import warm
from torchnpu_sim import Report, _cli
from torchnpu_sim._report.plan import FileChange, Guess, Holder, Line, Plan, Shortage, Work

CONTEXT, MARGIN = 420 * MIB, 1024 * MIB


def block(mib):
    """With its padding, it takes exactly so much."""
    return torch.empty(mib * MIB - 512, dtype=torch.uint8, device="npu")


@pytest.mark.parametrize(
    ("spare", "verdict"),
    [(MARGIN, "fits"), (MARGIN - 1, "marginal"), (0, "marginal"), (-1, "does not fit")],
)
@isolated()
def test_the_verdict_turns_at_the_byte(spare, verdict, tmp_path):
    conclude = start_plan(tmp_path, memory=CONTEXT + 2000 * MIB + spare)
    block(2000)
    plan = conclude()
    assert (plan.verdict, plan.needed_bytes) == (verdict, CONTEXT + 2000 * MIB)
    assert torchnpu_sim.report().count("out_of_memory") == (spare < 0)


@pytest.mark.parametrize("memory", [1000, 8000])
@isolated()
def test_a_cache_that_could_be_freed_is_not_needed(memory, tmp_path):
    conclude = start_plan(tmp_path, memory=memory * MIB)
    for size in 600, 800, 1000, 1200:
        block(size)
    assert conclude().needed_bytes == CONTEXT + 1200 * MIB
    assert torch.npu.max_memory_reserved() == (1200 if memory == 1000 else 3600) * MIB


@isolated()
def test_a_split_segment_is_fragmentation(tmp_path):
    conclude = start_plan(tmp_path, memory=CONTEXT + 1500 * MIB)
    block(1000)
    kept = [block(100), block(950)]
    plan = conclude()
    assert plan.shortage == Shortage(1, 950 * MIB, 100 * MIB, 1000 * MIB)
    assert (plan.parts["activations"], plan.parts["fragmentation"]) == (1050 * MIB, 900 * MIB)
    assert [holder.bytes for holder in plan.holders] == [sum(x.nbytes + 512 for x in kept)]


@isolated(PYTORCH_NPU_ALLOC_CONF="expandable_segments:True")
def test_a_page_that_is_partly_used_is_needed_whole(tmp_path):
    conclude = start_plan(tmp_path)
    block(30)
    assert conclude().needed_bytes == CONTEXT + 40 * MIB


@warm()
def test_a_graph_needs_its_pool_while_it_lives(tmp_path):
    conclude, graph = start_plan(tmp_path), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        block(600).zero_()
    block(800)
    assert conclude().needed_bytes // (100 * MIB) == (CONTEXT + 1400 * MIB) // (100 * MIB)


def churn(seed):
    choose, held = random.Random(seed), [None] * 12
    for _ in range(200):
        held[choose.randrange(12)] = block(choose.choice([1, 3, 12, 40, 90]) * choose.randint(1, 3))


def plan_of_churn(seed, memory, folder):
    conclude = start_plan(folder, memory=CONTEXT + memory)
    churn(seed)
    plan = conclude()
    assert sum(plan.parts.values()) == plan.needed_bytes
    assert (plan.needed_bytes > plan.total_bytes) == (plan.verdict == "does not fit")
    print(plan.verdict != "does not fit")


def run_of_churn(seed):
    try:
        churn(seed)
    except torch.OutOfMemoryError:
        print(False)
    else:
        print(True)


@pytest.mark.parametrize("options", ["", "expandable_segments:True"])
def test_a_plan_runs_out_when_a_run_does(options, tmp_path):
    outcomes = set()
    for seed, memory in enumerate(range(900 * MIB, 2100 * MIB, 200 * MIB)):
        env = {"PYTORCH_NPU_ALLOC_CONF": options, "TORCHNPU_SIM_MEMORY": str(memory)}
        ran = run_isolated(run_of_churn, seed, env=env)
        assert run_isolated(plan_of_churn, seed, memory, tmp_path, env=env) == ran
        outcomes.add(ran)
    assert len(outcomes) == 2


@isolated()
def test_a_program_that_sizes_itself_sees_the_real_card(tmp_path):
    conclude = start_plan(tmp_path, memory=CONTEXT + 4000 * MIB)
    free, total = torch.npu.mem_get_info()
    assert (free, total) == (4000 * MIB, CONTEXT + 4000 * MIB)
    cache = block(free // MIB)
    assert conclude().verdict == "marginal"
    more = block(9000)
    assert torch.npu.mem_get_info() == (0, torch.npu.get_device_properties().total_memory)
    assert conclude().needed_bytes == CONTEXT + cache.nbytes + more.nbytes + 1024


@isolated()
def test_a_fraction_is_a_limit_too(tmp_path):
    conclude = start_plan(tmp_path, memory=8000 * MIB)
    torch.npu.set_per_process_memory_fraction(0.25)
    block(3000)
    plan = conclude()
    assert plan.verdict == "does not fit"
    assert "The limit is the fraction" in str(Report(plan=plan))


@pytest.mark.parametrize("fate", ["lives", "dies", "leaves"])
@warm()
def test_parameters_are_known_without_an_optimizer(fate, tmp_path):
    conclude = start_plan(tmp_path)
    model = torch.nn.Embedding(8192, 4096, device="npu").requires_grad_(False)
    model(torch.zeros(4096, dtype=torch.long, device="npu"))
    if fate == "dies":
        del model
    elif fate == "leaves":
        model.cpu()
    parts = conclude().parts
    assert (parts["parameters"] // MIB, parts["activations"] // MIB) == (128, 64)


def test_a_stored_plan_comes_back_and_prints_safely(tmp_path, capsys):
    odd = "a\x1b[2J\n::error ::`"
    at = Line(odd, 3, "train.py", 7, odd)
    work = Work(10**20, 1234, {odd: 5 * MIB})
    plan = Plan(
        verdict="does not fit",
        chip=odd,
        parts={"parameters": MIB, odd: 1},
        holders=(Holder(at, odd, MIB),),
        shortage=Shortage(1, 2, 3, 4),
        steps=(work,),
        guesses=(Guess(at, odd, True, 2),),
        files_left_out=(FileChange(odd, odd, 1),),
        notes=(odd,),
    )
    files = [str(tmp_path / name) for name in "ab"]
    Report(plan=dataclasses.replace(plan, verdict="fits", shortage=None)).save(files[0])
    Report(plan=plan).save(files[1])
    assert Report.load(files[1]).plan == plan
    assert "100.00 EFLOP, 1,234 launches" in str(Report(plan=plan))
    for format in "text", "markdown", "github":
        _cli.main(["report", "--format", format, *files])
        shown = capsys.readouterr().out
        assert "does not fit" in shown
        assert "\x1b" not in shown
        assert "\n::error ::" not in shown


@pytest.mark.parametrize("plan", [3, {"verdict": 1}, {"steps": [1]}, {"parts": {"a": -1}}])
def test_a_damaged_plan_is_an_error(plan, tmp_path):
    document = {"version": 1, "processes": 0, "findings": [], "peak_memory": [], "plan": plan}
    (tmp_path / "a").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="Cannot read"):
        Report.load(tmp_path / "a")
