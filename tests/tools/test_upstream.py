"""`make upstream`, on made-up checkouts."""

import sys
import textwrap

import pytest

from support import ROOT, run_python
from tools.upstream import cli
from tools.upstream.checkout import Checkout
from tools.upstream.drift import find_drift, table_statuses, torch_npu_kernels
from tools.upstream.outcomes import Outcome, Status
from tools.upstream.verdict import Expectations, Verdict, read_expectations

HEAD = """
import os, signal, time, unittest, torch, torch_npu
from torch_npu.testing.testcase import TestCase, run_tests
"""
FILES = {
    "test_mixed.py": """
        class Mixed(TestCase):
            def test_passes(self):
                open("left_behind", "w").close()
                assert torch.npu.get_device_name() == "Ascend910B2" and torch.get_num_threads() == 1
                assert IS_MAIN
            def test_listed(self): assert False
            def test_listed_but_passes(self): pass
            def test_lacking(self): torch_npu.npu_made_up()
            def test_lacking_in_ops(self): torch.ops.npu.npu_made_up()
            def test_lacking_atb(self): torch_npu._npu_from_atb()
            def test_other_name(self): torch_npu.not_an_operator()
            def test_other_owner(self): torch.npu_made_up()
            @unittest.skip("")
            def test_skipped(self): pass
            def test_subtests(self):
                for number in (0, 1):
                    with self.subTest(): 1 / number
        class Unready(TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no fixture")
            def test_it(self): pass
    """,
    "test_crash.py": """
        class Crash(TestCase):
            def test_1(self): pass
            def test_2(self): os.kill(os.getpid(), signal.SIGKILL)
            def test_3(self): pass
    """,
    "test_import.py": """
        import no_such_module
        class Import(TestCase):
            def test_1(self): pass
            def test_2(self): pass
    """,
}


def make_checkout(root, files=None, kernels=None):
    """By default it agrees with the table. `kernels` gives the versions of other entries."""
    agreed = {name for name, status in table_statuses().items() if status == "kernel"}
    versions = dict.fromkeys(agreed - torch_npu_kernels(), "all_version") | (kernels or {})
    entries = [f"- func: {name}() -> ()\n  op_api: {each}\n" for name, each in versions.items()]
    custom = "- func: npu_made_up.overload() -> ()\n  op_api: all_version\n"
    (root / "op_plugin/config").mkdir(parents=True)
    functions = root / "op_plugin/config/op_plugin_functions.yaml"
    functions.write_text(f"official:\n{''.join(entries)}custom:\n{custom}")
    functions.with_name("atb_ops.yaml").write_text("functions: [impl_name: 'atb::_npu_from_atb']")
    (root / "test/suite").mkdir(parents=True)
    for name, body in (files or {}).items():
        main = "if __name__ == '__main__':\n    IS_MAIN = True\n    run_tests()\n"
        (root / "test/suite" / name).write_text(HEAD + textwrap.dedent(body) + main)
    return root


def run_tool(checkout, listed, *arguments, **keys):
    expectations = checkout.parent / "expectations.yaml"
    failures = [{"reason": "made up", "tests": listed}]
    expectations.write_text(str({"suite": {"minimum_percent": 50, "failures": failures, **keys}}))
    flags = ["--suite", "suite", "--expectations", expectations, *arguments]
    environment = {"TORCHNPU_SIM_CHIP": "ideal"}  # which the tool must ignore
    return run_python("-m", "tools.upstream", checkout, *flags, env=environment, cwd=ROOT)


def test_every_test_is_accounted_for(tmp_path):
    checkout = make_checkout(tmp_path / "op-plugin", FILES)
    before = set(checkout.rglob("*"))
    listed = [f"test_mixed.py::Mixed::test_{name}" for name in ("listed", "listed_but_passes")]
    result = run_tool(checkout, listed, "--jobs", "2")
    assert result.returncode == 1, result.stderr
    assert set(checkout.rglob("*")) == before
    failures = [part.splitlines() for part in result.stdout.split("FAILED ")[1:]]
    causes = {lines[0].partition("::")[2]: lines[1].split(":")[0].strip() for lines in failures}
    assert causes == {
        "Crash::test_2": "the process died",
        "Crash::test_3": "the process died",
        "Import::test_1": "ModuleNotFoundError",
        "Import::test_2": "ModuleNotFoundError",
        "Mixed::test_other_name": "AttributeError",
        "Mixed::test_other_owner": "AttributeError",
        "Mixed::test_subtests": "ZeroDivisionError",
        "Unready::test_it": "OSError",
    }
    for text in (
        "differs from the checkout in 0 overloads",
        "line 5: import no_such_module",
        f"LISTED, but did not fail: {listed[1]}",
        "3 of 12 tests pass (25.00%)",
        "1 listed with a reason, 8 unlisted",
        "1 skipped, 3 that need one of 2 torch_npu operators",
        "below the minimum of 50%",
    ):
        assert text in result.stdout


def test_a_chosen_file_that_hangs_is_ended(tmp_path):
    hangs = "class Hang(TestCase):\n    def test_it(self): time.sleep(3600)\n"
    checkout = make_checkout(tmp_path / "op-plugin", FILES | {"test_hang.py": hangs})
    result = run_tool(checkout, ["test_hang.py::Hang::test_it"], "test_h*", "--seconds", "0.5")
    assert result.returncode == 0, result.stderr
    assert "0 of 1 tests pass" in result.stdout


def test_files_with_a_fixed_port_take_turns(tmp_path):
    holds_the_port = f"""
        class Ranks(TestCase):
            def test_it(self):
                os.mkdir("{tmp_path}/MASTER_PORT")
                time.sleep(0.5)
                os.rmdir("{tmp_path}/MASTER_PORT")
    """
    files = dict.fromkeys(["test_a.py", "test_b.py"], holds_the_port)
    checkout = make_checkout(tmp_path / "op-plugin", files)
    result = run_tool(checkout, ["test_a.py::Ranks::test_it"], "test_*", "--jobs", "2")
    assert "2 of 2 tests pass" in result.stdout


@pytest.mark.parametrize(
    ("passing", "is_listed", "is_whole", "is_good"),
    [
        (197, True, True, True),
        (196, True, True, False),
        (1, True, False, True),
        (999, False, True, False),
    ],
)
def test_the_verdict_needs_the_minimum_and_every_reason(passing, is_listed, is_whole, is_good):
    failures = [Outcome(f"failure {number}", Status.FAILED) for number in range(3)]
    outcomes = failures + [Outcome(f"pass {number}", Status.PASSED) for number in range(passing)]
    reasons = {failure.test: "known" for failure in failures[not is_listed :]}
    assert Verdict(outcomes, (), Expectations(98.5, reasons), is_whole).is_good == is_good


def test_drift_is_found_in_both_directions(tmp_path):
    kernels = {
        "abs": "v2.1",  # no longer
        "cholesky_inverse": "all_version",  # a fallback in the table
        "made_up.out": "all_version",
        "isclose": "all_version",  # a composite, and so not in the table
        "view": "all_version",  # torch_npu's own
        "geqrf": "v2.1",  # not for this torch
    }
    checkout = Checkout(make_checkout(tmp_path, kernels=kernels))
    assert list(find_drift(checkout.aten_kernels())) == [
        "abs: the table says kernel, but there is none",
        "cholesky_inverse: there is a kernel, but the table says fallback",
        "made_up.out: there is a kernel, but the table lacks this overload",
    ]


def test_the_committed_expectations_are_valid():
    expected = read_expectations(ROOT / "tools/upstream/expectations.yaml", "test_base_ops")
    assert expected.minimum_percent >= 98.5


@pytest.mark.parametrize(
    ("failures", "message"),
    [
        ("[{tests: [a]}]", "needs a reason"),
        ("[{reason: ' ', tests: [a]}]", "needs a reason"),
        ("[{reason: b, tests: [a, a]}]", "lists a twice"),
        ("null", "needs an entry 'suite'"),
        ("[", "expectations.yaml"),
    ],
)
def test_faulty_expectations_are_refused(tmp_path, failures, message):
    path = tmp_path / "expectations.yaml"
    path.write_text(f"suite:\n  minimum_percent: 1\n  failures: {failures}")
    with pytest.raises(ValueError, match=message):
        read_expectations(path, "suite")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["elsewhere"], "not a checkout"),
        ([".", "test_none.py"], "matches 'test_none.py'"),
        ([".", "--suite", "other"], "needs an entry 'other'"),
        ([".", "--jobs", "0"], "--jobs"),
    ],
)
def test_bad_arguments_are_named(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(make_checkout(tmp_path))
    monkeypatch.setattr(sys, "argv", ["upstream", *arguments])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert message in capsys.readouterr().err


def test_listed_tests_and_files_are_not_run(tmp_path):
    tests = "class Part(TestCase):\n    def test_1(self): 1 / 0\n    def test_2(self): pass\n"
    files = {"test_crash.py": FILES["test_crash.py"], "test_part.py": tests}
    checkout = make_checkout(tmp_path / "op-plugin", files)
    not_run = [{"reason": "made up", "tests": ["test_crash.py", "test_part.py::Part::test_1"]}]
    result = run_tool(checkout, ["test_other.py"], not_run=not_run)
    assert result.returncode == 0, result.stdout
    assert "1 of 1 tests pass" in result.stdout
    assert "not run: 4," in result.stdout
