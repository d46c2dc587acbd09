"""The plug-in, in runs of pytest of their own."""

import json
import sys
import textwrap
from xml.etree import ElementTree

import pytest

from support import run_python
from support.launcher import CLEAN

SUITE = """
    import multiprocessing, unittest
    import pytest, torch, torchnpu_sim

    def fall_back():
        torch.ones(2, device="npu").copysign(torch.ones(2, device="npu"))

    def mix():
        torch.ones(2, device="npu") + torch.ones(2)

    def fall_back_and_mix():
        fall_back(), mix()

    def in_child():
        child = multiprocessing.get_context("spawn").Process(target=fall_back_and_mix)
        child.start()
        child.join()
        raise ChildProcessError(child.exitcode)

    @pytest.fixture
    def falls_back_at_the_end():
        yield
        fall_back()

    @pytest.fixture(scope="module")
    def shared():
        fall_back()
        yield
        fall_back()

    def test_holding_a_tensor():
        x = torch.ones(2, device="npu")
        raise KeyError

    @pytest.mark.npu(chip="Ascend910B4", memory="64MiB", fail_on="fallback")
    def test_own_chip(shared):
        assert torch.npu.get_device_name() == "Ascend910B4"
        assert torch.npu.mem_get_info()[1] == 64 << 20

    @pytest.mark.npu(fail_on="fallback")
    def test_each_chip():
        torch.ones(2, device="npu").sum().item()
        fall_back()
        torchnpu_sim.report(clear=True)

    @pytest.mark.npu(chip=["Ascend310P3", "Ascend910B4"])
    def test_listed_chips():
        assert torch.npu.is_bf16_supported()

    @pytest.mark.npu(chip="Ascend910B2", fail_on=["refusal"])
    class TestRefusals:
        def test_expected(self):
            with pytest.raises(RuntimeError):
                mix()
            unittest.TestCase().assertRaises(RuntimeError, mix)

        @pytest.mark.npu(fail_on="fallback")
        def test_teardown(self, falls_back_at_the_end):
            pass

        @pytest.mark.npu(fail_on="fallback,refusal")
        def test_child(self):
            with pytest.raises(ChildProcessError):
                in_child()

    @pytest.mark.npu(chip="ideal", fail_on="refusal")
    class TestCase(unittest.TestCase):
        def test_swallowed(self):
            try:
                mix()
            except RuntimeError:
                pass

    def test_unmarked():
        assert torch.npu.get_device_name() == "Ascend910B2"
        torch.ones(2, device="npu").double()
        raise KeyError

    @pytest.mark.npu(chip="ideal", failon="fallback")
    def test_misspelt():
        pass

    @pytest.mark.npu(chip="ideal", fail_on=True)
    def test_wrong_type():
        pass

    @pytest.mark.npu(chip="Ascend910B2", fail_on="fallback")
    def test_subtests(subtests):
        with subtests.test():
            pytest.skip()
        fall_back()

    @pytest.mark.npu("of the project", chips=2, chip="ideal")
    def test_foreign_arguments():
        pass
"""
OUTCOMES = {
    "test_holding_a_tensor": "KeyError",
    "test_own_chip": None,
    "test_each_chip[ideal]": None,
    "test_each_chip[Ascend910B2]": "fails on fallback (1x)",
    "test_listed_chips[Ascend310P3]": "assert False",
    "test_listed_chips[Ascend910B4]": None,
    "test_expected": None,
    "test_teardown": "fails on fallback (1x)",
    "test_child": "fails on fallback (1x)\n",
    "test_swallowed": "fails on refusal (1x)",
    "test_unmarked": "KeyError",
    "test_misspelt": "Did you mean 'fail_on'?",
    "test_wrong_type": "Unknown kind 'True'",
    "test_subtests": "fails on fallback (1x)",
    "test_foreign_arguments": None,
}
LAUNCHER = ["-m", "torchnpu_sim", "run", "--report", "npu.json"]
PYTEST = ["-m", "pytest", "--strict-markers", "-Werror::pytest.PytestWarning"]
PLUG_IN = ["-p", "torchnpu_sim.pytest_plugin"]


def run_suite(folder, *command, suite=SUITE):
    (folder / "test_it.py").write_text(textwrap.dedent(suite))
    return run_python(*command, env=CLEAN, cwd=folder)


@pytest.mark.parametrize(
    "command",
    [
        [*PYTEST, *PLUG_IN],
        [*LAUNCHER, "--", sys.executable, *PYTEST, "-n", "1", *PLUG_IN],
    ],
    ids=["-p", "launcher and xdist"],
)
def test_outcomes_and_findings(command, tmp_path):
    flags = "--npu-chips", "ideal,Ascend910B2", "--junitxml", "out.xml"
    result = run_suite(tmp_path, *command, *flags)
    assert result.returncode == 1, result.stdout + result.stderr
    cases = {c.get("name"): c for c in ElementTree.parse(tmp_path / "out.xml").iter("testcase")}
    texts = {name: "".join(case.itertext()) for name, case in cases.items()}
    assert texts.keys() == OUTCOMES.keys()
    for name, error in OUTCOMES.items():
        assert error in texts[name] if error else not texts[name], (name, texts[name])

    assert "1x test_it.py:6  copysign: " in texts["test_each_chip[Ascend910B2]"]
    assert ".double(): " in texts["test_unmarked"]
    assert "copysign" not in texts["test_unmarked"]
    assert "npu findings" in result.stdout
    properties = cases["test_each_chip[Ascend910B2]"].iter("property")
    assert [each.get("name") for each in properties] == ["npu.fallback", "npu.synchronization"]
    assert list(cases["test_foreign_arguments"].iter("property")) == []

    if "run" in command:
        rows = json.loads((tmp_path / "npu.json").read_text())["findings"]
        assert {(r["test"], "expected" in r) for r in rows if r["kind"] == "refusal"} == {
            ("test_it.py::TestRefusals::test_expected", True),
            ("test_it.py::TestRefusals::test_child", True),
            ("test_it.py::TestCase::test_swallowed", False),
        }
        assert [r["count"] for r in rows if r["test"].endswith("test_child")] == [1, 1]


def test_it_imports_no_torch_and_an_expected_refusal_passes_the_launchers_gate(tmp_path):
    suite = """
        import sys, pytest

        @pytest.mark.npu
        def test_it():
            assert "torch" not in sys.modules
            with pytest.raises(RuntimeError):
                import torch
                torch.ones(2, device="npu") + torch.ones(2)
    """
    command = *LAUNCHER, "--fail-on", "refusal", "--", sys.executable, *PYTEST
    result = run_suite(tmp_path, *command, suite=suite)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Refusals: 1, of which tests expected 1\n" in result.stderr


def test_being_installed_does_not_load_it(tmp_path):
    result = run_suite(tmp_path, *PYTEST, "--npu-chips", "ideal")
    assert "unrecognized arguments: --npu-chips" in result.stderr
