"""What counts as a step, and where a plan stops."""

import contextlib
import threading

import pytest
import torch
from torch import nn

from support.launcher import stand_in
from support.planning import start_plan
from support.warm import run_warm, warm


class Subclass(torch.optim.SGD):
    def step(self):
        super().step()


class Wrapper(torch.optim.Optimizer):
    def __init__(self, parameters):
        self.inner = torch.optim.SGD(parameters)
        super().__init__(self.inner.param_groups, {})

    def step(self):
        self.inner.step()


class InParts:
    """As ZeRO does."""

    def __init__(self, parameters):
        self.parameters = list(parameters)
        self.inner = torch.optim.Adam(self.parameters)

    def step(self):
        for parameter in self.parameters:
            self.inner.param_groups[0]["params"] = [parameter]
            self.inner.step()


class Compiled:
    def __init__(self, parameters):
        self.step = torch.compile(torch.optim.SGD(parameters).step, backend="eager")


def train(model, optimizers, done):
    for step in range(1, 100):
        for optimizer in optimizers:
            model(torch.ones(2, 4, device="npu")).sum().backward()
            optimizer.step()
        done.append(step)


OPTIMIZERS = {
    "one": lambda both: [torch.optim.AdamW(both)],
    "two in turn": lambda both: [torch.optim.SGD(both[:1]), torch.optim.Adam(both[1:])],
    "two for the same": lambda both: [torch.optim.SGD(both), torch.optim.Adam(both)],
    # Once it has had an instance, the base class calls the hooks too.
    "a subclass": lambda both: [(torch.optim.SGD(both), Subclass(both))[1]],
    "a wrapper": lambda both: [Wrapper(both)],
    "in parts": lambda both: [InParts(both)],
    "torch_npu's": lambda both: [stand_in().optim.NpuFusedAdamW(both)],
    "compiled": lambda both: [Compiled(both)],
}


@pytest.mark.parametrize("kind", OPTIMIZERS)
@warm()
def test_a_program_stops_after_three_whole_steps(kind, tmp_path):
    conclude, done = start_plan(tmp_path), []
    model = nn.Linear(4, 4).npu()
    with pytest.raises(SystemExit, match="0"):
        train(model, OPTIMIZERS[kind](list(model.parameters())), done)
    plan = conclude()
    assert (done, len(plan.steps), plan.stopped, plan.notes) == ([1, 2, 3], 3, True, ())
    assert plan.steps[1] == plan.steps[2]


@warm()
def test_the_state_of_a_compiled_optimizer_is_no_parameter(tmp_path):
    conclude = start_plan(tmp_path)
    model = nn.Linear(2048, 2048, bias=False).npu()
    model.register_buffer("table", torch.ones(2048, 2048, device="npu"))
    model.weight.grad = torch.ones_like(model.weight)
    torch.compile(torch.optim.Adam(model.parameters()).step, backend="eager")()
    parts = conclude().parts
    assert (parts["parameters"] >> 20, parts["optimizer_state"] >> 20) == (32, 32)


@warm()
def test_one_without_modules_stops_too_and_an_idle_optimizer_is_named(tmp_path):
    conclude = start_plan(tmp_path, steps=2)
    weight = torch.ones(1 << 20, device="npu", requires_grad=True)
    optimizer, _idle = torch.optim.SGD([weight]), torch.optim.Adam([weight])
    with pytest.raises(SystemExit):
        [optimizer.step() for _ in range(9)]
    plan = conclude()
    assert (len(plan.steps), plan.parts["parameters"] >> 20) == (2, 4)
    assert "Adam, had taken no step" in plan.notes[0]


def train_deafly(folder, in_thread):
    start_plan(folder)
    model = nn.Linear(4, 4).npu()
    arguments = model, [torch.optim.SGD(model.parameters())], []
    for _ in range(3):
        if in_thread:
            thread = threading.Thread(target=train, args=arguments)
            thread.start()
            thread.join()
        else:
            with contextlib.suppress(BaseException):
                train(*arguments)
    raise AssertionError("still running")


@pytest.mark.parametrize("in_thread", [False, True])
def test_one_that_the_exception_does_not_end_is_ended(in_thread, tmp_path):
    run_warm(train_deafly, tmp_path, in_thread)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".success"]
