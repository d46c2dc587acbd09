"""`make_graphed_callables`."""

import copy

import pytest
import torch
from torch.testing import assert_close

from support import isolated
from support.launcher import stand_in


@pytest.mark.filterwarnings("ignore:The AccumulateGrad node")  # torch keeps those of the capture
def test_modules_train_as_on_the_cpu_without_running_their_python():
    on_cpu = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.LayerNorm(3))
    on_npu = copy.deepcopy(on_cpu).npu()
    samples = (torch.randn(5, 4).npu(),), (torch.randn(5, 3).npu().requires_grad_(),)
    graphed = torch.nn.Sequential(*torch.npu.make_graphed_callables(tuple(on_npu), samples))
    on_npu[1].eps = 100.0  # the graph has the old value
    for x in torch.randn(3, 5, 4):
        for model, batch in ((on_cpu, x), (graphed, x.npu())):
            optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
            optimizer.zero_grad()
            model(batch).sin().sum().backward()
            optimizer.step()
    assert_close(on_npu.state_dict(), on_cpu.state_dict(), check_device=False)


def test_a_function_keeps_the_structure_of_its_results():
    graphed = torch.npu.make_graphed_callables(
        lambda x: {"twice": 2 * x}, (torch.zeros(2, device="npu"),), num_warmup_iters=1
    )
    assert graphed(torch.tensor([1.0, 2.0]).npu())["twice"].tolist() == [2, 4]


def test_autocast_must_not_cache():
    model, sample = torch.nn.Linear(2, 2).npu(), (torch.ones(1, 2).npu(),)
    with torch.autocast("npu"), pytest.raises(RuntimeError, match="cache_enabled=False"):
        torch.npu.make_graphed_callables(model, sample)
    with torch.autocast("npu", cache_enabled=False):
        assert torch.npu.make_graphed_callables(model, sample)(*sample).dtype == torch.float16


@isolated()
def test_it_serves_code_that_was_written_for_cuda():
    stand_in("contrib.transfer_to_npu")
    graphed = torch.cuda.make_graphed_callables(torch.neg, (torch.zeros(1, device="cuda"),))
    assert graphed(torch.ones(1, device="cuda")).item() == -1
