"""torch.compile, torch.export and torch.func."""

import copy

import pytest
import torch
from torch import nn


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


def test_compile_a_graph_that_only_visits_the_device():
    compiled = torch.compile(lambda x: (x.to("npu") * 2).cpu(), mode="max-autotune", fullgraph=True)
    assert compiled(torch.ones(2)).tolist() == [2, 2]


def test_device_queries_stay_in_the_graph_and_follow_the_current_device():
    def query(x):
        npu = torch.npu
        facts = npu.is_available(), npu.device_count(), npu.is_bf16_supported()
        chip = npu.get_device_name(), npu.get_soc_version(), npu.get_device_properties(0).name
        return x.to(npu.current_device()) + 1, facts, chip

    compiled = torch.compile(query, fullgraph=True)
    x = torch.ones(1, device="npu")
    for index in (0, 1):
        with torch.npu.device(index):
            result, *answers = compiled(x)
            assert (result.device.index, answers) == (index, list(query(x)[1:]))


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
