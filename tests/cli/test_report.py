"""The report: in one process, merged over many, and as a stored format."""

import json
import os
import sys
from pathlib import Path

import pytest
import torch

import torchnpu_sim
from support import ROOT, isolated, run_isolated, run_python
from support.launcher import CLEAN, line_of, write_script
from torchnpu_sim import _C, Report
from torchnpu_sim._journal import Collector
from torchnpu_sim._report import KINDS, Finding, PeakMemory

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
        assert f"{finding.count}x {os.path.relpath(__file__)}:{finding.line}  " in str(report)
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


ODD_NAMES = {
    "/项目/a.py": "/项目/a.py",
    os.fsdecode(b"/\xcf\xee/a.py"): r"/\udccf\udcee/a.py",
    os.fsdecode(b"/\xcf\xef/a.py"): r"/\udccf\udcef/a.py",
    "/\x1b[2J\r\n\x9b\u202e.py": r"/\x1b[2J\r\n\x9b\u202e.py",
    "/\t.py": r"/\t.py",
    "/\\t.py": r"/\\t.py",
    "/\0\ud800.py": r"/\x00\ud800.py",
}


def run_in_file(name, code, **variables):
    exec(compile(code, "", "exec").replace(co_filename=name), {"torch": torch, **variables})


@isolated(**CLEAN)
def test_odd_file_names_stay_exact_in_the_data_and_are_escaped_in_the_text(tmp_path):
    collector = Collector()
    for name in ODD_NAMES:
        run_in_file(name, "torch.ones(1, device='npu').item()")
    report = torchnpu_sim.report()
    assert {f.file: f.count for f in report.findings} == dict.fromkeys(ODD_NAMES, 1)
    report.save(tmp_path / "r")
    assert collector.finish() == Report.load(tmp_path / "r") == report
    for shown in ODD_NAMES.values():
        assert f"\n  1x {shown}:1  " in str(report)


def warn_race_and_take_a_snapshot(name):
    torch.npu.memory._record_memory_history()
    run_in_file(name, "x = torch.ones(1, device='npu'); x.copysign(x)")
    print("frame", torch.npu.memory._snapshot()["device_traces"][0][1]["frames"][0]["filename"])
    code = "x = torch.ones(1, device='npu')\nwith torch.npu.stream(side): x.neg_()"
    with pytest.raises(RuntimeError) as race:
        run_in_file(name, code, side=torch.npu.Stream())
    print(race.value, torchnpu_sim.report(), flush=True)


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_odd_file_names_are_escaped_in_warnings_races_and_snapshots(name):
    env = CLEAN | {"TORCHNPU_SIM_SANITIZE": "1"}
    output, shown = run_isolated(warn_race_and_take_a_snapshot, name, env=env), ODD_NAMES[name]
    assert f"{shown}:1: torchnpu_sim warning" in output
    assert f"frame {shown}\n" in output
    assert output.count(f"of npu:0 at {shown}:2\n") == 2  # in the error and in the report
    assert output.replace("\n", "").isprintable()


def test_no_string_of_a_loaded_report_reaches_the_terminal_raw():
    odd = "\x1b]0;\x07\r\udc80"
    finding, peak = Finding("race", odd, odd, odd, 1, 1), PeakMemory(0, odd, 1, 1, 1)
    assert str(Report(1, (finding,), (peak,), (odd,))).replace("\n", "").isprintable()


@isolated(**CLEAN, _TORCHNPU_SIM_JOURNALS="")
def test_every_kind_can_be_recorded_by_name_and_is_documented():
    manual = (ROOT / "docs/guide/report.md").read_text()
    torch.npu.init()
    for name, kind in KINDS.items():
        torchnpu_sim.report(clear=True)
        _C.record_finding(name, "op", "detail")
        assert f"{kind.heading}: 1\n" in str(torchnpu_sim.report())
        assert f"\n| `{name}` | " in manual
    with pytest.raises(ValueError, match="Unknown kind"):
        _C.record_finding("Race", "op", "detail")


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
    assert result.stderr.endswith(f"{report}\n".replace(f"{tmp_path}/", ""))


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
        "  200x /home/me/train.py:12  copysign: "
        "has no NPU kernel, so a chip would fall back to the CPU",
        "  Way out: use operators that the chip has: `torchnpu-sim ops NAME` tells.",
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
        (VERSION_1.read_text().replace("200", "-1"), "'count' is out of range"),
        (VERSION_1.read_text().replace("1536", "9" * 400), "'allocated_bytes' is out of range"),
        (VERSION_1.read_text().replace('"fallback"', '"Race"'), "Unknown kind 'Race'"),
        (VERSION_1.read_text().replace('"line"', '"test": 1, "line"'), "'test' .* is no str"),
        ('{"version": 1, "incomplete": true}', "'incomplete' is missing, or is no list"),
        ('{"version": 1, "incomplete": [1]}', "'incomplete' is no list of str"),
        ("[" * 100_000, "recursion"),
        ("\udcff", "can't decode"),
        ("", "Expecting value"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_other_files_are_refused(text, message, tmp_path):
    (tmp_path / "r").write_text(text, errors="surrogateescape")
    with pytest.raises(ValueError, match=message):
        Report.load(tmp_path / "r")


def test_a_misspelt_kind_is_not_a_count_of_zero():
    with pytest.raises(ValueError, match="fallbacks"):
        Report().count("fallbacks")
