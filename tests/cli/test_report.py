"""The report: in one process, merged over many, and as a stored format."""

import dataclasses
import json
import os
import sys
from pathlib import Path

import pytest
import torch

import torchnpu_sim
from support import isolated, run_python
from support.launcher import CLEAN, line_of, write_script
from torchnpu_sim import Report
from torchnpu_sim._journal import Collector
from torchnpu_sim._report import to_text

VERSION_1 = Path(__file__).with_name("report_v1.json")
MIB = 1 << 20


@isolated(**CLEAN, TORCHNPU_SIM_SANITIZE="1")
def test_every_kind_has_its_count_and_line_and_the_journal_agrees():
    collector = Collector()
    x = torch.ones(4, device="npu")
    for _ in range(3):
        x.copysign(x)  # at the fallback
    x.double()  # at the demotion
    x.sum().item()  # at the synchronization
    with pytest.raises(RuntimeError):
        x.to("npu", torch.float64).repeat_interleave(2)  # at the refusal
    y = torch.ones(4, device="npu")
    with pytest.raises(RuntimeError), torch.npu.stream(torch.npu.Stream()):
        y.add_(1)  # at the race

    report = torchnpu_sim.report()
    counts = {"race": 1, "refusal": 1, "fallback": 3, "demotion": 1, "synchronization": 1}
    assert [(f.kind, f.count, f.file, f.line) for f in report.findings] == [
        (kind, count, __file__, line_of(Path(__file__), f"# at the {kind}"))
        for kind, count in counts.items()
    ]
    assert {kind: report.count(kind) for kind in counts} == counts
    assert collector.finish() == report
    for finding in report.findings:
        assert f"{finding.count}x {__file__}:{finding.line}  {finding.op}" in str(report)
    assert "wait_stream" in str(report)


@isolated(**CLEAN)
def test_peaks_are_per_device_and_survive_resets():
    torch.empty(10 * MIB, dtype=torch.uint8, device="npu:1")
    torch.npu.empty_cache()
    torch.npu.reset_peak_memory_stats(1)
    peaks = torchnpu_sim.report().peak_memory
    assert [(p.device, p.allocated_bytes, p.reserved_bytes) for p in peaks] == [
        (0, 0, 0),
        (1, 10 * MIB + 512, 12 * MIB),
    ]


@isolated(**CLEAN)
def test_clearing_leaves_the_launchers_total():
    collector = Collector()
    x = torch.ones(1, device="npu")
    for _ in range(2):
        x.item()
        assert torchnpu_sim.report(clear=True).count("synchronization") == 1
    assert torchnpu_sim.report().findings == ()
    assert [finding.count for finding in collector.finish().findings] == [2]


@isolated(**CLEAN)
def test_asking_starts_no_device_and_a_fork_inherits_no_findings():
    assert torchnpu_sim.report() == Report()
    assert not torch.npu.is_initialized()
    torch.ones(1, device="npu").item()
    if os.fork() == 0:
        os._exit(torchnpu_sim.report() != Report())
    assert os.wait()[1] == 0


@isolated(**CLEAN)
def test_an_inner_collector_also_reports_to_the_outer_one():
    outer, inner = Collector(), Collector()
    torch.ones(1, device="npu").item()
    assert inner.finish() == outer.finish() == torchnpu_sim.report()


@isolated(**CLEAN)
def test_a_process_may_outlive_the_launcher():
    collector = Collector()
    x = torch.ones(1, device="npu")
    x.item()
    assert collector.finish().count("synchronization") == 1
    x.item()
    assert torchnpu_sim.report().count("synchronization") == 2


@isolated(**CLEAN)
def test_a_journal_that_was_cut_short_keeps_its_whole_entries():
    collector = Collector()
    x = torch.ones(1, device="npu")
    x.item()
    x.double()
    (journal,) = Path(os.environ["_TORCHNPU_SIM_JOURNALS"]).iterdir()
    os.truncate(journal, journal.stat().st_size - 16)
    assert [finding.kind for finding in collector.finish().findings] == ["synchronization"]


def test_children_count_once_however_they_end(tmp_path):
    script = write_script(
        tmp_path,
        """
        import multiprocessing, os, resource, signal, sys
        import torch

        def work(end=None, mebibytes=1):
            x = torch.ones(mebibytes << 18, device="npu")
            x.copysign_(x)
            if end == "raise":
                raise KeyError
            if end is not None:
                signal.raise_signal(end)

        def in_child(function, *args):
            child = multiprocessing.get_context("fork").Process(target=function, args=args)
            child.start()
            child.join()

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        torch.set_num_threads(1)
        os.chdir("/")
        for end in None, "raise", signal.SIGTERM, signal.SIGSEGV:
            in_child(work, end)
        in_child(work, signal.SIGKILL, 30)
        work()
        in_child(int)
        if os.fork() == 0:
            sys.exit()
        os.wait()
        sys.exit(3)
        """,
    )
    command = ["-m", "torchnpu_sim", "run", "--", sys.executable, script]
    result = run_python(*command, env=CLEAN | {"TORCHNPU_SIM_REPORT": "out.json"}, cwd=tmp_path)
    assert result.returncode == 3
    report = Report.load(tmp_path / "out.json")
    assert report.processes == 6
    assert [(f.kind, f.file, f.line, f.count) for f in report.findings] == [
        ("fallback", str(script), line_of(script, "copysign_"), 6)
    ]
    assert report.peak_memory[0].allocated_bytes == 30 * MIB + 512
    assert result.stderr.endswith(f"{report}\n")


def test_the_variable_works_without_the_launcher(tmp_path):
    code = """
        import os, sys, torch, torchnpu_sim
        if os.fork() == 0:
            torch.ones(1, device="npu").item()
            sys.exit()
        os.wait()
        assert not os.path.exists("out.json")
        os.chdir("/")
        torch.ones(1, device="npu").item()
        raise KeyError
    """
    result = run_python(code=code, env=CLEAN | {"TORCHNPU_SIM_REPORT": "out.json"}, cwd=tmp_path)
    assert result.stderr.endswith("KeyError\n")
    report = Report.load(tmp_path / "out.json")
    assert (report.processes, report.count("synchronization")) == (2, 2)


def test_a_version_1_file_opens_and_is_written_back_the_same(tmp_path):
    report = Report.load(VERSION_1)
    assert (report.processes, report.count("fallback"), report.findings[0].line) == (2, 200, 12)
    report.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == VERSION_1.read_text()
    assert str(report).splitlines() == [
        "torchnpu_sim report: 2 processes on Ascend910B2",
        "Refusals: none",
        "CPU fallbacks: 200",
        "  200x /home/me/train.py:12  aten::copysign.Tensor: "
        "has no NPU kernel, so a chip would fall back to the CPU",
        "Demotions of float64: none",
        "Host synchronisations: none",
        "Peak memory:",
        "  npu:0  1.50 KiB allocated, 2.00 MiB reserved, of 60.96 GiB",
    ]


def test_unknown_keys_are_passed_over(tmp_path):
    document = json.loads(VERSION_1.read_text())
    document["later"] = document["findings"][0]["later"] = 1
    (tmp_path / "r").write_text(json.dumps(document))
    assert Report.load(tmp_path / "r") == Report.load(VERSION_1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "Cannot read .* as a report"),
        ("[]", "'version' is missing"),
        ('{"version": 2}', "has version 2"),
        (VERSION_1.read_text().replace("200", '"200"'), "'count' is missing, or is no int"),
    ],
)
def test_other_files_are_refused(text, message, tmp_path):
    (tmp_path / "r").write_text(text)
    with pytest.raises(ValueError, match=message):
        Report.load(tmp_path / "r")


def test_a_misspelt_kind_is_not_a_count_of_zero():
    with pytest.raises(ValueError, match="fallbacks"):
        Report().count("fallbacks")


def test_the_launcher_says_what_it_leaves_out():
    report = Report.load(VERSION_1)
    report = dataclasses.replace(report, findings=report.findings * 5)
    assert "CPU fallbacks: 1000\n" in to_text(report, 2)
    assert to_text(report, 2).count("200x") == 2
    assert "and 3 more" in to_text(report, 2)
