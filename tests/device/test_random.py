import pytest
import scipy.stats
import torch
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from support import isolated

N = 20_000
DRAWS = {
    "rand": (lambda: torch.rand(N, device="npu"), scipy.stats.uniform()),
    "randn": (lambda: torch.randn(N, device="npu"), scipy.stats.norm()),
    "normal": (lambda: torch.normal(2, 3, (N,), device="npu"), scipy.stats.norm(2, 3)),
    "randn_like": (lambda: torch.randn_like(empty()), scipy.stats.norm()),
    "exponential": (lambda: empty().exponential_(2), scipy.stats.expon(scale=0.5)),
    "cauchy": (lambda: empty().cauchy_(), scipy.stats.cauchy()),
    "log_normal": (lambda: empty().log_normal_(0, 1), scipy.stats.lognorm(1)),
    "gamma": (lambda: torch._standard_gamma(empty().fill_(3)), scipy.stats.gamma(3)),
    "rrelu": (lambda: -F.rrelu(empty().fill_(-1), 0, 1, training=True), scipy.stats.uniform()),
    "randint": (lambda: torch.randint(7, (N,), device="npu"), scipy.stats.randint(0, 7)),
    "randperm": (lambda: torch.randperm(2 * N, device="npu")[:N] % 2, scipy.stats.bernoulli(0.5)),
    "bernoulli": (lambda: torch.bernoulli(empty().fill_(0.3)), scipy.stats.bernoulli(0.3)),
    "dropout": (lambda: F.dropout(empty().fill_(0.75), 0.25), scipy.stats.bernoulli(0.75)),
    "poisson": (lambda: torch.poisson(empty().fill_(4)), scipy.stats.poisson(4)),
    "multinomial": (
        lambda: torch.tensor([1.0, 4.0]).npu().multinomial(N, replacement=True),
        scipy.stats.bernoulli(0.8),
    ),
}


def empty():
    return torch.empty(N, device="npu")


@pytest.mark.parametrize("name", DRAWS)
def test_draws_follow_their_distribution_and_only_the_devices_generator(name):
    draw, distribution = DRAWS[name]
    cpu_state, other_state = torch.get_rng_state(), torch.npu.get_rng_state(1)
    state = torch.npu.get_rng_state()
    first, second = draw(), draw()
    torch.npu.set_rng_state(state)
    assert torch.equal(draw(), first)
    assert not torch.equal(second, first)
    assert torch.equal(torch.get_rng_state(), cpu_state)
    assert torch.equal(torch.npu.get_rng_state(1), other_state)

    values = first.cpu().numpy()
    for point in distribution.ppf([0.1, 0.3, 0.5, 0.7, 0.9]):
        assert (values <= point).mean() == pytest.approx(distribution.cdf(point), abs=0.015)


def test_a_seed_gives_other_numbers_than_on_the_cpu_but_the_same_on_each_npu():
    torch.manual_seed(5)
    on_cpu, on_npu, on_other = (torch.rand(8, device=d).cpu() for d in ("cpu", "npu:0", "npu:1"))
    assert torch.equal(on_npu, on_other)
    assert not torch.equal(on_npu, on_cpu)
    generator = torch.Generator("npu").manual_seed(5)
    assert torch.equal(torch.rand(8, device="npu", generator=generator).cpu(), on_npu)
    assert torch.npu.initial_seed() == torch.npu.default_generators[1].initial_seed() == 5


def test_a_stored_state_keeps_its_meaning():
    """Checkpoints hold these 16 bytes: the seed 42 and the offset 8."""
    state = torch.tensor([42, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0], dtype=torch.uint8)
    torch.npu.manual_seed(42)
    for _ in range(2):
        torch.rand(1, device="npu")
    assert torch.equal(torch.npu.get_rng_state(), state)
    assert torch.randint(1000, (4,), device="npu").tolist() == [256, 967, 812, 509]


def test_wrong_generators_and_states():
    with pytest.raises(RuntimeError, match="Expected a 'npu' device type for generator"):
        torch.rand(1, device="npu", generator=torch.Generator())
    with pytest.raises(RuntimeError, match="16 bytes"):
        torch.npu.set_rng_state(torch.get_rng_state())


@isolated()
def test_seeding_does_not_start_the_devices():
    torch.manual_seed(3)
    torch.npu.manual_seed(4)
    assert not torch.npu.is_initialized()
    assert [g.initial_seed() for g in torch.npu.default_generators] == [4, 3]


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_recomputes_the_same_dropout_mask(reentrant):
    ones = torch.ones(1000, device="npu", requires_grad=True)
    result = checkpoint(lambda x: F.dropout(x, 0.5).square(), ones, use_reentrant=reentrant)
    result.sum().backward()
    assert torch.equal(ones.grad, 2 * result)
