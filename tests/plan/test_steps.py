"""What counts as a step, and where a plan stops."""

import contextlib
import os
import threading
import traceback

import pytest
import torch
import torch._dynamo  # optimizers import it, and the forks below need not do so again
from torch import nn

from support import isolated
from support.launcher import stand_in
from support.planning import start_plan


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


def train(model, optimizers, done):
    for step in range(1, 100):
        for optimizer in optimizers:
            model(torch.ones(2, 4, device="npu")).sum().backward()
            optimizer.step()
        done.append(step)


def in_a_fork(scenario, *args):
    child = os.fork()
    if child == 0:
        try:
            scenario(*args)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, args


def stops_after_three_whole_steps(folder, make_optimizers):
    conclude, done = start_plan(folder), []
    model = nn.Linear(4, 4).npu()
    with pytest.raises(SystemExit, match="0"):
        train(model, make_optimizers(list(model.parameters())), done)
    plan = conclude()
    assert (done, len(plan.steps), plan.stopped, plan.notes) == ([1, 2, 3], 3, True, ())
    assert plan.steps[1] == plan.steps[2]


def stops_without_modules_and_names_an_idle_optimizer(folder):
    conclude = start_plan(folder, steps=2)
    weight = torch.ones(1 << 20, device="npu", requires_grad=True)
    optimizer, _idle = torch.optim.SGD([weight]), torch.optim.Adam([weight])
    with pytest.raises(SystemExit):
        [optimizer.step() for _ in range(9)]
    plan = conclude()
    assert (len(plan.steps), plan.parts["parameters"] >> 20) == (2, 4)
    assert "Adam, had taken no step" in plan.notes[0]


def stops_a_program_that_will_not_listen(folder, in_thread):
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


@isolated()
def test_steps_are_counted_and_the_program_is_stopped(tmp_path):
    for make_optimizers in (
        lambda both: [torch.optim.AdamW(both)],
        lambda both: [torch.optim.SGD(both[:1]), torch.optim.Adam(both[1:])],
        lambda both: [torch.optim.SGD(both), torch.optim.Adam(both)],
        lambda both: [(torch.optim.SGD(both), Subclass(both))[1]],  # the base class has hooks too
        lambda both: [Wrapper(both)],
        lambda both: [InParts(both)],
        lambda both: [stand_in().optim.NpuFusedAdamW(both)],
    ):
        in_a_fork(stops_after_three_whole_steps, tmp_path, make_optimizers)
    in_a_fork(stops_without_modules_and_names_an_idle_optimizer, tmp_path)
    for in_thread in False, True:
        in_a_fork(stops_a_program_that_will_not_listen, tmp_path, in_thread)
