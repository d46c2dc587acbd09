"""Where a finding says that it comes from, and the errors that count as findings."""

import importlib
import json
import os
import sys
import textwrap
import threading
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

import torchnpu_sim
from support import found, isolated, run_python
from support.launcher import CLEAN, line_of, write_script
from torchnpu_sim import Report, _unsimulated
from torchnpu_sim._journal import Collector

HERE = Path(__file__)
LIBRARY = """
    import dataclasses
    class Layer:
        def forward(self, x):
            return x.copysign(x)
    @dataclasses.dataclass
    class Batch:
        x: object
        def __post_init__(self):
            self.x.item()
"""
QUALIFIER = "Layer." if sys.version_info >= (3, 11) else ""


@pytest.fixture(autouse=True)
def _no_findings():
    torchnpu_sim.report(clear=True)


def install_library(folder):
    module = folder / "site-packages" / "shapes" / "layers.py"
    module.parent.mkdir(parents=True)
    module.write_text(textwrap.dedent(LIBRARY))
    return module


def import_layer(folder):
    module = install_library(folder)
    sys.path.insert(0, str(module.parents[1]))
    return module, importlib.import_module("shapes.layers").Layer()


@isolated(**CLEAN, PYTEST_CURRENT_TEST="t.py::test[a (b)] (call)")
def test_a_finding_in_a_library_names_each_line_of_the_user(tmp_path):
    collector = Collector()
    module, layer = import_layer(tmp_path)
    x = torch.ones(2, device="npu")
    for _ in range(2):
        layer.forward(x)  # the first caller
    layer.forward(x)  # the second caller

    report = torchnpu_sim.report()
    assert [(f.user_file, f.user_line, f.count) for f in report.findings] == [
        (__file__, line_of(HERE, f"# the {which} caller"), count)
        for which, count in (("first", 2), ("second", 1))
    ]
    assert {(f.file, f.line, f.package, f.function, f.test) for f in report.findings} == {
        (str(module), 5, "shapes", f"{QUALIFIER}forward", "t.py::test[a (b)]")
    }
    report.save(tmp_path / "r")
    assert collector.finish() == Report.load(tmp_path / "r") == report
    assert "  in shapes\n    3x shapes/layers.py:5 (from " in str(report)


@isolated(**CLEAN)
def test_a_thread_with_no_line_of_the_user_says_so(tmp_path):
    del os.environ["PYTEST_CURRENT_TEST"]
    _, layer = import_layer(tmp_path)
    thread = threading.Thread(target=layer.forward, args=[torch.ones(2, device="npu")])
    thread.start()
    thread.join()
    torchnpu_sim.report().save(tmp_path / "r")
    (row,) = json.loads((tmp_path / "r").read_text())["findings"]
    assert (row["user_file"], row["user_line"], row["package"]) == (None, None, "shapes")
    assert "test" not in row


def test_generated_code_is_not_the_users(tmp_path):
    install_library(tmp_path)
    script = write_script(
        tmp_path,
        """
        import torch, torchnpu_sim, sys
        sys.path.append("site-packages")
        from shapes.layers import Batch
        Batch(torch.ones(1, device="npu"))
        (f,) = torchnpu_sim.report().findings
        print(f.package, f.user_file, f.user_line)
        """,
    )
    assert run_python(script, env=CLEAN, cwd=tmp_path).stdout == f"shapes {script} 5\n"


def test_a_finding_in_backward_names_the_node():
    x = torch.ones(3, device="npu", requires_grad=True)
    selected = x[torch.tensor([True, False, True], device="npu")].sum()
    torchnpu_sim.report(clear=True)
    selected.backward()
    assert {f.autograd_node for f in torchnpu_sim.report().findings} == {"IndexBackward0"}
    assert "(in IndexBackward0)" in str(torchnpu_sim.report())


def test_a_graph_break_puts_no_line_into_the_functions_name():
    def step(x):
        torch._dynamo.graph_break()
        return x.sum().item()

    torch.compile(step, backend="eager")(torch.ones(2, device="npu"))
    (finding,) = torchnpu_sim.report().findings
    assert finding.function.endswith("step")


def test_a_script_belongs_to_main(tmp_path):
    code = """
        import torch, torchnpu_sim
        torch.ones(1, device="npu").item()
        (f,) = torchnpu_sim.report().findings
        print(f.package, f.function, f.user_file, f.user_line)
    """
    assert run_python(code=code, env=CLEAN).stdout == "__main__ <module> <string> 3\n"


def on(device):
    return torch.ones(2, 2, device=device)


MIXED = {
    "add": lambda: on("npu") + on("cpu"),
    "two npus": lambda: on("npu:0") @ on("npu:1"),
    "linear": lambda: torch.nn.Linear(2, 2)(on("npu")),
    "cat": lambda: torch.cat([on("cpu"), on("npu")]),
    "embedding": lambda: torch.nn.Embedding(2, 2, device="npu")(on("cpu").long()),
    "index": lambda: on("cpu")[on("npu").long()],
    "generator": lambda: torch.rand(2, device="npu", generator=torch.Generator()),
    "npu generator": lambda: torch.rand(2, generator=torch.Generator("npu")),
    "npu generator, 0-d": lambda: torch.tensor(0.5).bernoulli(generator=torch.Generator("npu")),
    "lstm": lambda: torch.nn.LSTM(2, 2)(on("npu")),
    "rnn": lambda: torch.nn.RNN(2, 2, device="npu")(on("npu"), on("cpu")[:1]),
    "attention": lambda: F.scaled_dot_product_attention(on("npu"), on("cpu"), on("cpu")),
    "compiled": lambda: torch.compile(lambda a, b: a + b, backend="eager")(on("npu"), on("cpu")),
    "assemble": lambda: torchnpu_sim.assemble([(on("cpu"), [0, 0])], on("npu")),
    "ListTensor": lambda: torchnpu_sim.ListTensor([on("npu"), on("npu:1")]),
    "meta": lambda: torch.ops.npu.npu_rms_norm(on("npu"), on("meta")[0]),
}


@pytest.mark.parametrize("chip", ["Ascend910B2", "ideal"])
@pytest.mark.parametrize("case", MIXED)
def test_mixed_devices_are_a_refusal(case, chip):
    with torchnpu_sim.use_chip(chip), pytest.raises(RuntimeError):
        MIXED[case]()
    (refusal,) = (f for f in torchnpu_sim.report().findings if f.kind == "refusal")
    assert refusal.detail.startswith("mixes devices: ")


def test_devices_that_may_mix_are_no_refusal():
    on("npu").copy_(on("npu:1") * torch.tensor(2.0))[torch.tensor([0])]
    torch._foreach_add_([on("npu:0"), on("npu:1")], 1)
    assert found("refusal") == []


@isolated(**CLEAN | {"TORCHNPU_SIM_MEMORY": "8MiB"})
def test_running_out_of_memory_counts_once_for_each_error():
    x = torch.ones(1 << 10, 1, device="npu")
    for too_large in (lambda: torch.empty(1 << 22, device="npu"), lambda: x.repeat(1, 1 << 12)):
        torchnpu_sim.report(clear=True)
        with pytest.raises(torch.OutOfMemoryError):
            too_large()
        (finding,) = torchnpu_sim.report().findings
        assert (finding.kind, finding.count, finding.file) == ("out_of_memory", 1, __file__)
        assert "npu:0 (Ascend910B2 with 8.00 MiB)" in finding.detail


@pytest.mark.parametrize(
    "limit",
    [
        lambda: torch.npu.Event(interprocess=True),
        lambda: torch.quantize_per_tensor(on("npu"), 0.1, 0, torch.qint8),
        lambda: torch.ops.npu.npu_grouped_matmul(
            [on("npu")], [on("npu")], offset=[on("npu")], group_type=-1
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
def test_a_limit_of_the_simulator_is_counted(limit):
    with pytest.raises(NotImplementedError):
        limit()
    assert torchnpu_sim.report().count("unsimulated") == 1


@isolated(**CLEAN)
def test_a_finding_before_the_start_counts_once_and_starts_nothing():
    collector = Collector()
    _unsimulated.note("torch_npu.name", "detail")
    assert not torch.npu.is_initialized()
    if os.fork() == 0:
        torch.ones(1, device="npu").item()
        os._exit([f.kind for f in torchnpu_sim.report().findings] != ["synchronization"])
    assert os.wait()[1] == 0
    assert "torch_npu.name: detail" in str(torchnpu_sim.report())
    report = collector.finish()
    assert (report.processes, report.incomplete) == (1, ())
    assert (report.count("unsimulated"), report.count("synchronization")) == (1, 1)
