"""A report that may lack findings never looks like a clean one."""

import contextlib
import json
import os
import resource
import shutil
from pathlib import Path

import pytest
import torch

import torchnpu_sim
from support import isolated, run_python
from support.launcher import CLEAN, launch
from torchnpu_sim import Report
from torchnpu_sim._journal import Collector

ALONE = CLEAN | {"_TORCHNPU_SIM_JOURNALS": ""}  # an outer launcher must not see these losses


def folder():
    return Path(os.environ["_TORCHNPU_SIM_JOURNALS"])


def synchronize():
    torch.ones(1, device="npu").item()


@contextlib.contextmanager
def limited(limit, value):
    before = resource.getrlimit(limit)
    resource.setrlimit(limit, (value, before[1]))
    yield
    resource.setrlimit(limit, before)


def assert_incomplete(report, reason):
    assert report.processes == 1
    assert reason in report.incomplete[0]
    assert f"INCOMPLETE: {report.incomplete[0]}\n" in str(report)
    assert "none" not in str(report).split()


@pytest.mark.parametrize("recreated", [False, True])
@isolated(**ALONE)
def test_the_folder_is_removed_afterwards(recreated):
    collector = Collector()
    synchronize()
    shutil.rmtree(folder())
    if recreated:
        folder().mkdir()
    assert_incomplete(collector.finish(), "1 of 1 journals are missing")


@isolated(**ALONE)
def test_the_folder_is_removed_beforehand():
    collector = Collector()
    folder().rmdir()
    synchronize()
    assert_incomplete(collector.finish(), "No such file")


@isolated(**ALONE)
def test_nothing_is_lost_if_no_process_used_a_device():
    collector = Collector()
    folder().rmdir()
    assert collector.finish() == Report()


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize(
    ("limit", "reason"),
    [(resource.RLIMIT_FSIZE, "File too large"), (resource.RLIMIT_NOFILE, "Too many open files")],
)
@isolated(**ALONE)
def test_a_journal_cannot_be_created_or_extended(limit, reason, started):
    collector = Collector()
    if started:
        synchronize()
    with limited(limit, 0):
        torch.ones(1, device="npu").double()
    report = collector.finish()
    assert_incomplete(report, reason)
    assert (report.count("synchronization"), report.count("demotion")) == (started, 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@isolated(**ALONE)
def test_a_process_runs_as_another_user():
    collector = Collector()
    os.seteuid(65534)
    synchronize()
    os.seteuid(0)
    assert_incomplete(collector.finish(), "Permission denied")


DAMAGES = {
    "truncated": (lambda data: data[:-16], "cut short", ["synchronization"]),
    "emptied": (lambda data: b"", "cut short", []),
    "altered": (
        lambda data: data.replace(b"demotion", b"devotion"),
        "Unknown kind 'devotion'",
        ["synchronization"],
    ),
    "zeroed": (lambda data: bytes(len(data)), "damaged", []),
}


@pytest.mark.parametrize("name", DAMAGES)
@isolated(**ALONE)
def test_a_damaged_journal_keeps_its_earlier_entries(name):
    damage, reason, kinds = DAMAGES[name]
    collector = Collector()
    synchronize()
    torch.ones(1, device="npu").double()
    (journal,) = folder().iterdir()
    journal.write_bytes(damage(journal.read_bytes()))
    report = collector.finish()
    assert_incomplete(report, reason)
    assert [finding.kind for finding in report.findings] == kinds


@isolated(**ALONE)
def test_an_outer_collector_learns_of_a_loss_in_an_inner_one():
    outer, inner = Collector(), Collector()
    synchronize()
    shutil.rmtree(folder())
    assert_incomplete(inner.finish(), "missing")
    assert_incomplete(outer.finish(), "missing")


@isolated(**ALONE)
def test_a_ticket_counts_only_with_its_token():
    collector = Collector()
    number, token = os.environ["_TORCHNPU_SIM_ROLL_CALLS"].split()
    os.environ["_TORCHNPU_SIM_ROLL_CALLS"] = f"{number} {int(token) ^ 1}"
    folder().rmdir()
    synchronize()
    assert collector.finish() == Report()


@isolated(**ALONE)
def test_clearing_the_report_at_each_step_does_not_fill_the_journal():
    collector = Collector()
    sizes = set()
    for _ in range(5):
        synchronize()
        torchnpu_sim.report(clear=True)
        sizes |= {journal.stat().st_size for journal in folder().iterdir()}
    assert len(sizes) == 1
    assert collector.finish().count("synchronization") == 5


@pytest.mark.parametrize(("launched", "own_status"), [(True, 0), (False, 0), (False, 3)])
def test_the_text_the_status_and_the_json_all_show_it(launched, own_status, tmp_path):
    code = f"""
        import os, shutil, sys, torch, torchnpu_sim
        torch.ones(1, device="npu").item()
        shutil.rmtree(os.environ["_TORCHNPU_SIM_JOURNALS"])
        print("buffered")
        sys.exit({own_status})
    """
    path = tmp_path / "report.json"
    run = launch if launched else run_python
    result = run(code=code, env=ALONE | {"TORCHNPU_SIM_REPORT": str(path)})
    assert (result.returncode, result.stdout) == (own_status or 1, "buffered\n")
    report = Report.load(path)
    assert_incomplete(report, "missing")
    assert result.stderr.endswith(f"{report}\n")
    document = json.loads(path.read_text())
    assert (document["version"], document["incomplete"]) == (1, list(report.incomplete))


def test_without_the_launcher_an_unwritten_report_fails_the_program(tmp_path):
    code = "import os, torchnpu_sim; os.mkdir('out')"
    result = run_python(code=code, env=ALONE | {"TORCHNPU_SIM_REPORT": "out"}, cwd=tmp_path)
    assert result.returncode == 1
    assert "cannot write the report" in result.stderr
