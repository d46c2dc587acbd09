"""Random numbers in a graph are those of the same program run eagerly."""

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import torchnpu_sim
from support.graphs import captured


def attention_gradient(x):
    query = x.view(1, 1, 4, 16).half().requires_grad_()
    out = torch.ops.npu.npu_fusion_attention(query, query, query, 1, "BNSD", keep_prob=0.5)[0]
    return torch.autograd.grad(out.sum(), query)[0]


def checkpointed_gradient(x):
    x = x.detach().requires_grad_()
    y = checkpoint(lambda x: x * torch.rand_like(x), x, use_reentrant=False)
    return torch.autograd.grad(y.sum(), x)[0] + torch.rand_like(x)


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: torch.rand_like(x) + torch.randn_like(x),
        lambda x: torch.randint(1000, (8,), device="npu"),
        lambda x: torch.multinomial(x.abs(), 8, replacement=True),
        lambda x: torch.nn.functional.dropout(x),
        lambda x: torch.empty_like(x).exponential_(),
        attention_gradient,
        checkpointed_gradient,
    ],
)
def test_replays_draw_what_eager_calls_would(draw):
    x = torch.randn(64, device="npu")
    torch.manual_seed(1)
    expected = [draw(x).cpu() for _ in range(2)]
    assert not torch.equal(*expected)
    final_state = torch.npu.get_rng_state()

    graph, y = captured(lambda: draw(x))
    assert torch.equal(torch.npu.get_rng_state(), final_state)
    torch.manual_seed(1)
    for values in expected:
        graph.replay()
        assert torch.equal(y.cpu(), values)
    assert torch.equal(torch.npu.get_rng_state(), final_state)


def test_a_generator_of_ones_own_advances_alone():
    generator = torch.Generator("npu").manual_seed(3)
    expected = torch.rand(4, device="npu", generator=generator.clone_state())
    default_state = torch.npu.get_rng_state()
    graph, y = captured(lambda: torch.rand(4, device="npu", generator=generator))
    graph.replay()
    assert torch.equal(y, expected)
    assert generator.get_offset() == 4
    assert torch.equal(torch.npu.get_rng_state(), default_state)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda generator: torch.Generator("npu"),
        lambda generator: generator.clone_state(),
        lambda generator: generator.seed(),
        lambda generator: generator.get_offset(),
        lambda generator: generator.set_offset(8),
        lambda generator: generator.manual_seed(4),
    ],
)
def test_a_capture_may_not_touch_a_generator_on_the_host(mistake):
    generator = torch.Generator("npu").manual_seed(3)
    state = generator.get_state()
    with pytest.raises(RuntimeError, match="capture"):
        captured(lambda: mistake(generator))
    captured(lambda: generator.manual_seed(3))
    assert torch.equal(generator.get_state(), state)


def test_a_state_from_before_the_capture_is_a_limit():
    state = torch.npu.get_rng_state()
    with pytest.raises(NotImplementedError, match="a state that a capture has read"):
        captured(lambda: torch.npu.set_rng_state(state))


@pytest.mark.parametrize(
    "draw",
    [
        torch.bernoulli,
        lambda x: x.bernoulli_(0.5),
        lambda x: torch.randperm(4, device="npu"),
        lambda x: torch.nn.functional.rrelu(x, training=True),
    ],
)
def test_kernels_that_read_the_generator_on_the_host_are_refused(draw):
    x = torch.rand(4, device="npu")
    with pytest.raises(RuntimeError, match="cannot draw random numbers during NPU graph capture"):
        captured(lambda: draw(x))
    with torchnpu_sim.use_chip("ideal"):
        captured(lambda: draw(x))[0].replay()


def test_a_generator_is_out_of_reach_while_a_suspended_stream_is_yet_to_draw():
    expected = torch.rand(4, device="npu")
    event = torch.npu.ExternalEvent()
    event.wait()
    torch.manual_seed(0)
    drawn = torch.rand(4, device="npu")
    for access in (torch.npu.get_rng_state, lambda: torch.npu.manual_seed(2)):
        with pytest.raises(NotImplementedError, match="yet to draw"):
            access()
    event.record(torch.npu.Stream())
    assert torch.equal(drawn, expected)
