"""`torchnpu-sim plan` from end to end."""

import html
import json
import re
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.launcher import line_of, write_script
from support.planning import JOBS, MIB, command
from torchnpu_sim import _cli

GIB = 1 << 30


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def left_out(outcome, folder):
    changes = outcome.report.plan.files_left_out
    inside = (each for each in changes if Path(each.path).is_relative_to(folder))
    return {str(Path(each.path).relative_to(folder)): each.change for each in inside}


def test_a_job_that_does_not_fit_goes_on_stops_and_is_drawn(tmp_path):
    folder = tmp_path / "<b>&"
    folder.mkdir()
    script = write_script(
        folder,
        """
        import itertools, torch
        model = torch.nn.Linear(16384, 16384, bias=False).npu()
        optimizer = torch.optim.Adam(model.parameters())
        try:
            for step in itertools.count(1):
                loss = model(torch.ones(8, 16384, device="npu")).mean()
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                print("step", step, loss.item())
        finally:
            print("cleaned up")
        """,
    )
    flags = ["--memory", "3GiB", "--steps", "2", "--html", "pages/memory.html"]
    outcome = command("plan", *flags, "--", "python", script, folder=tmp_path)
    plan = outcome.report.plan

    assert outcome.status == 1
    assert "losses and outputs mean nothing" in outcome.output.splitlines()[0]
    assert [line.split()[1] for line in outcome.lines("step")] == ["1", "2"]
    assert outcome.lines("cleaned up")
    assert json.loads(Path(f"{tmp_path}.json").read_text())["plan"]["verdict"] == "does not fit"
    assert (plan.doubt, plan.stopped, plan.shortage.step) == (None, True, 1)
    assert {part: size // GIB for part, size in plan.parts.items() if size >= GIB} == {
        "parameters": 1,
        "gradients": 1,
        "optimizer_state": 2,
        "optimizer_temporaries": 1,
    }
    assert sum(plan.parts.values()) == plan.needed_bytes < 5 * GIB + 500 * MIB
    assert [step.flops for step in plan.steps] == [2 * (2 * 8 * 16384**2)] * 2
    assert (plan.holders[0].at.line, plan.holders[0].part) == (
        line_of(script, "optimizer.step"),
        "optimizer_state",
    )
    assert [(each.at.line, each.count) for each in plan.guesses] == [(line_of(script, "item"), 2)]
    (shortage,) = (each for each in outcome.report.findings if each.kind == "out_of_memory")
    assert shortage.line == line_of(script, "optimizer.step")

    page = (tmp_path / "pages/memory.html").read_text()
    assert outcome.lines("torchnpu_sim plan: does not fit")[0] in page
    assert html.escape("<b>&/script.py") in page
    assert not re.search("<b>|<script|https?:", page)


def test_no_way_of_saving_changes_a_file(tmp_path):
    old = ["by_path.pt", "by_file.pt", "replaced.pt", "model.safetensors", "array.npy", "pickled"]
    old += ["sharded/.metadata", "sharded/__0_0.distcp"]
    for name in [*old, "older/weights"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("weeks of work")
    before = contents(tmp_path)
    outcome = command("plan", "--ranks", "4", "--", "python", JOBS / "savers.py", folder=tmp_path)
    assert (outcome.status, outcome.report.plan.verdict) == (0, "fits"), outcome.output
    assert contents(tmp_path) == before
    assert left_out(outcome, tmp_path) == dict.fromkeys(old, "replace") | {"older": "remove"}
    assert outcome.lines("Saves and other changes of files, all left out:")


@pytest.mark.parametrize(("error", "status"), [("SystemExit(3)", 3), ("KeyboardInterrupt", 130)])
def test_a_failure_gets_no_verdict_even_if_a_pipe_hides_it(error, status, tmp_path):
    code = f"import torch; torch.ones(4, device='npu'); raise {error}"
    pipe = ["sh", "-c", '("$0" -c "$1"; echo ended with $?) | cat', sys.executable, code]
    outcome = command("plan", "--", *pipe, folder=tmp_path)
    assert outcome.lines("ended with") == [f"ended with {status}"]
    assert (outcome.status, outcome.report.plan.verdict) == (1, None)
    assert outcome.lines("torchnpu_sim plan: no verdict, since a process of the command failed.")


def test_a_process_that_has_lost_the_view_does_not_start(tmp_path):
    code = "import torch; torch.save(torch.ones(1), 'weights')"
    outcome = command("plan", "--", "env", "LD_PRELOAD=", "python", "-c", code, folder=tmp_path)
    assert (outcome.status, contents(tmp_path)) == (1, {})
    assert "has lost the library that protects your files" in outcome.output


@pytest.mark.parametrize(
    ("words", "status", "doubt"),
    [
        (["true"], 1, "no process used an npu's memory"),
        (["sh", "-c", "exit 7"], 7, "the command failed"),
        (["no such program"], 127, "the command failed"),
    ],
)
def test_a_command_without_an_npu_gets_no_verdict(words, status, doubt, tmp_path):
    outcome = command("plan", "--html", "page.html", "--", *words, folder=tmp_path)
    plan = outcome.report.plan
    assert (outcome.status, plan.verdict, plan.doubt) == (status, None, doubt)


@pytest.mark.parametrize("flag", ["--ranks=0", "--ranks=two", "--steps=-1", "--steps=1e3"])
def test_a_bad_count_is_refused(flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        _cli.main(["plan", flag, "--", "true"])
    assert "is no whole number from 1" in capsys.readouterr().err


def test_a_page_that_cannot_be_written_is_refused_at_once(tmp_path):
    with pytest.raises(AssertionError, match=r"exit code 2[\s\S]*--html .* it is a folder"):
        command("plan", "--html", tmp_path, "--", "true", folder=tmp_path)
    with pytest.raises(AssertionError, match=r"exit code 2[\s\S]*name the same file"):
        command("plan", "--html", f"{tmp_path}.json", "--", "true", folder=tmp_path)


@pytest.mark.slow
def test_trainer_resumes_saves_and_rotates_and_its_checkpoint_stays(tmp_path):
    job = ["python", JOBS / "trainer_checkpoints.py"]
    one_card = {"ASCEND_RT_VISIBLE_DEVICES": "0"}
    assert command("run", "--", *job, "1", folder=tmp_path, env=one_card).status == 0
    before = contents(tmp_path)
    outcome = command("plan", "--ranks", "8", "--", *job, "1000", "resume", folder=tmp_path)
    assert (outcome.status, len(outcome.report.plan.steps)) == (0, 3), outcome.output
    assert contents(tmp_path) == before
    assert {
        "initial/model.safetensors": "replace",
        "out/checkpoint-1": "remove",
        "out/checkpoint-4/model.safetensors": "create",
        "out/checkpoint-4/optimizer.pt": "create",
    }.items() <= left_out(outcome, tmp_path).items()


@pytest.mark.slow
def test_the_example_prints_what_the_docs_show(tmp_path):
    flags = ["--chip", "Ascend910B4", "--ranks", "8"]
    outcome = command(
        "plan", *flags, "--", "python", ROOT / "examples/train_llama.py", folder=tmp_path
    )
    for page in "README.md", "docs/guide/plan.md":
        shown = re.search(r"torchnpu_sim plan: .*\n.*\n(     .*\n){3}", (ROOT / page).read_text())
        assert shown[0] in outcome.output
