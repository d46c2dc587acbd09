"""A backward pass that raises leaves nothing on the device, and disturbs nothing."""

import contextlib
import gc

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

from support import isolated


class Failure(BaseException):
    """As KeyboardInterrupt, not an Exception."""


class Fail(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, grad):
        raise Failure


def loss_of(weight):
    """The later term fails while the earlier one waits in the engine's queue."""
    return weight.sin().sum() + Fail.apply(weight).sum()


def leaf():
    return torch.ones(1000, device="npu", requires_grad=True)


def under(context):
    def run(weight):
        loss = loss_of(weight)
        seed = torch.ones_like(loss)
        with context():
            loss.backward(seed)

    return run


WAYS = {
    "backward": under(contextlib.nullcontext),
    "no_grad": under(torch.no_grad),
    "inference_mode": under(torch.inference_mode),
    "default device": under(lambda: torch.device("meta")),
    "grad": lambda x: torch.autograd.grad(loss_of(x), x, create_graph=True),
    "batched": lambda x: torch.autograd.grad(loss_of(x), x, x[:2].detach(), is_grads_batched=True),
    "func.grad": torch.func.grad(loss_of),
    "reentrant": lambda x: (x.cos().sum() + checkpoint(loss_of, x, use_reentrant=True)).backward(),
    "compiled": torch.compile(under(contextlib.nullcontext), backend="eager"),
}


def allocated():
    gc.collect()
    return torch.npu.memory_allocated()


@pytest.mark.parametrize("way", WAYS)
def test_an_error_leaves_no_memory_held(way):
    before = allocated()
    with pytest.raises(Failure):
        WAYS[way](leaf())
    assert allocated() == before


@isolated(TORCHNPU_SIM_MEMORY="64MiB")
def test_running_out_of_memory_leaves_none_held():
    with pytest.raises(torch.OutOfMemoryError):
        (leaf().sin().sum() + leaf().expand(1 << 20, -1)[0].sum()).backward()
    assert allocated() == 0


def test_an_outer_pass_that_catches_the_error_goes_on():
    def fail_inside(grad):
        with torch.enable_grad(), pytest.raises(Failure):
            loss_of(leaf()).backward()

    weight = leaf()
    waiting, hooked = (2 * weight).sum(), 3 * weight
    hooked.register_hook(fail_inside)
    (waiting + hooked.sum()).backward()
    assert weight.grad.tolist() == [5] * 1000


def test_cleaning_up_runs_no_operator():
    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            seen.append(operator)
            return operator(*args, **(kwargs or {}))

    seen, result = [], Fail.apply(leaf())
    seed = torch.ones_like(result)
    with Record(), pytest.raises(Failure):
        result.backward(seed)
    assert seen == []


@isolated()
def test_compiled_autograd_compiles_only_the_users_graph():
    def compiler(graph):
        graphs.append(graph)
        return graph

    graphs, loss = [], loss_of(leaf())
    with torch._dynamo.compiled_autograd._enable(compiler), pytest.raises(Failure):
        loss.backward()
    assert len(graphs) == 1


@isolated()
def test_dynamo_does_not_look_into_the_patch():
    torch.compile(lambda x: x.sum().backward(), backend="eager")(leaf())
    traced = [code().co_name for code in torch._dynamo.convert_frame.input_codes.seen]
    assert "backward" in traced
    assert "run_or_clean_up" not in traced
