"""torch.compile, torch.export, torch.jit and torch.func."""

import copy

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv1d(4, 8, 3, padding=1)
        self.norm = nn.BatchNorm1d(8)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)

    def forward(self, x):
        x = self.layer(self.norm(self.convolution(x)).transpose(1, 2))
        return (x @ x.mT).tanh() + torch.arange(x.shape[1], device=x.device)


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile_with_the_default_backend(dynamic):
    on_cpu = Model()
    on_npu = copy.deepcopy(on_cpu).npu()
    compiled = torch.compile(on_npu, fullgraph=True, dynamic=dynamic)
    x = torch.randn(3, 4, 5)
    results = compiled(x.npu()), on_cpu(x)
    torch.testing.assert_close(*results, check_device=False)
    for result in results:
        result.sum().backward()
    grads = ([p.grad for p in model.parameters()] for model in (on_npu, on_cpu))
    torch.testing.assert_close(*grads, check_device=False, rtol=1e-3, atol=1e-4)


def assert_same_values_and_gradients(graph, module, x):
    results = graph(x), module(x)
    grads = (torch.autograd.grad(y.square().sum(), [*module.parameters()]) for y in results)
    torch.testing.assert_close(*zip(results, grads, strict=True))


@pytest.mark.parametrize(
    "layer", [lambda: nn.Conv2d(4, 4, 3), lambda: nn.PixelShuffle(2)], ids=["conv", "shuffle"]
)
def test_compile_with_channels_last_strides(layer):
    module = nn.Sequential(nn.PReLU(), layer(), nn.Flatten()).npu()
    images = torch.randn(2, 5, 5, 4, device="npu").permute(0, 3, 1, 2)
    assert_same_values_and_gradients(torch.compile(module, fullgraph=True), module, images)


@pytest.mark.parametrize("bias", [True, False])
def test_a_gru_cell_compiles_and_exports(bias):
    cell, x = nn.GRUCell(3, 4, bias).npu(), torch.randn(2, 3, device="npu")
    assert_same_values_and_gradients(torch.compile(cell, fullgraph=True), cell, x)
    torch.testing.assert_close(torch.export.export(cell, (x,)).module()(x), cell(x))


@pytest.mark.parametrize("device", ["npu:1", "cpu"])
def test_a_compiled_checkpoint_recomputes_the_same_mask(device):
    @torch.compile(fullgraph=True, backend="aot_eager")
    def dropped(x):
        return checkpoint(lambda x: torch.dropout(x * x, 0.5, True), x, use_reentrant=False)

    x = torch.ones(100, device=device, requires_grad=True)
    first, second = dropped(x), dropped(x)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], 2 * first)
    assert not any(torch.equal(dropped(x), earlier) for earlier in (first, second))


def test_graphs_know_of_the_float64_demotion():
    def product(x):
        wide = x.double()
        return wide @ x, torch.zeros(2, dtype=wide.dtype, device="npu")

    x = torch.ones(2, 2, device="npu")
    torch.testing.assert_close(torch.compile(product, fullgraph=True)(x), product(x))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_jit_trace():
    module = Model().npu().eval()
    traced = torch.jit.trace(module, torch.zeros(3, 4, 5, device="npu"), check_trace=False)
    x = torch.randn(3, 4, 5, device="npu")
    torch.testing.assert_close(traced(x), module(x))


def test_compile_a_graph_that_only_visits_the_device():
    compiled = torch.compile(lambda x: (x.to("npu") * 2).cpu(), mode="max-autotune", fullgraph=True)
    assert compiled(torch.ones(2)).tolist() == [2, 2]


def test_device_queries_stay_in_the_graph_and_follow_the_current_device():
    def query(x):
        npu = torch.npu
        facts = npu.is_available(), npu.device_count(), npu.is_bf16_supported()
        chip = npu.get_device_name(), npu.get_soc_version(), npu.get_device_properties(0).name
        with npu.amp.autocast():
            return (x @ x).to(npu.current_device()), facts, chip

    compiled = torch.compile(query, fullgraph=True)
    x = torch.ones(1, 1, device="npu")
    for index in (0, 1):
        with torch.npu.device(index):
            result, *answers = compiled(x)
            assert (result.device.index, answers) == (index, list(query(x)[1:]))
            assert result.dtype == torch.float16
            assert not torch.is_autocast_enabled("npu")


def test_compile_with_autocast_and_device_queries():
    @torch.compile
    def product(x):
        with torch.autocast("npu"), torch.npu.stream(torch.npu.current_stream()):
            return x @ x + torch.npu.current_device()

    result = product(torch.ones(2, 2, device="npu"))
    assert (result.dtype, result.tolist()) == (torch.float16, [[2, 2], [2, 2]])


@pytest.mark.parametrize("strict", [False, True])
def test_export(strict, tmp_path):
    model = Model().npu().eval()
    shapes = ({0: torch.export.Dim("batch", max=64)},)
    example = (torch.randn(3, 4, 5).npu(),)
    program = torch.export.export(model, example, dynamic_shapes=shapes, strict=strict)
    torch.export.save(program.run_decompositions(), tmp_path / "model.pt2")
    x = torch.randn(7, 4, 5).npu()
    torch.testing.assert_close(torch.export.load(tmp_path / "model.pt2").module()(x), model(x))


def test_function_transforms():
    def function(x):
        return (x @ x).sin().sum()

    batch = torch.randn(3, 2, 2)
    for transform in (torch.func.grad, torch.func.jacfwd, torch.func.hessian):
        transformed = torch.vmap(transform(function))
        torch.testing.assert_close(transformed(batch.npu()).cpu(), transformed(batch))
