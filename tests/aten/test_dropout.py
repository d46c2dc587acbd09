"""Dropout, whose mask is a bit for each element, as on a chip."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

from support import without_chip_rules


def ones(*sizes):
    return torch.ones(sizes, device="npu", requires_grad=True)


@pytest.mark.parametrize(("count", "nbytes"), [(1, 16), (16, 16), (128, 16), (129, 32)])
def test_the_mask_is_whole_blocks_of_bits(count, nbytes):
    x = ones(count)
    result, mask = torch.native_dropout(x, 0.5, True)
    assert (mask.dtype, mask.shape) == (torch.uint8, (nbytes,))
    kept = np.unpackbits(mask.cpu().numpy(), count=count, bitorder="little")
    assert result.tolist() == (2.0 * kept).tolist()
    assert torch.equal(torch.autograd.grad(result.sum(), x)[0], result)


def test_backward_keeps_only_the_bits():
    x = ones(1024, 512)
    before = torch.npu.memory_allocated()
    result = F.dropout(x, 0.1)
    padding = 512
    kept = torch.npu.memory_allocated() - before - (result.nbytes + padding)
    assert kept == x.numel() // 8 + padding


def test_bits_and_bools_draw_the_same_mask():
    x, results = ones(5, 7).t(), []
    for dropout in F.dropout, without_chip_rules(F.dropout):
        torch.manual_seed(1)
        results.append(dropout(x, 0.3))
    assert torch.equal(*results)
    assert results[0].is_contiguous()


def test_second_derivatives():
    x = ones(4, 8)
    result = F.dropout(x, 0.5)
    (grad,) = torch.autograd.grad(result.square().sum(), x, create_graph=True)
    assert torch.equal(torch.autograd.grad(grad.sum(), x)[0], 2 * result.square())


def test_a_checkpoint_recomputes_the_same_mask():
    x = ones(4, 8)
    result = checkpoint(F.dropout, x, use_reentrant=False)
    assert torch.equal(torch.autograd.grad(result.sum(), x)[0], result)


def test_transforms():
    x = ones(4, 8).detach()
    assert torch.equal(*torch.func.jvp(F.dropout, (x,), (x,)))
    with torch.autograd.forward_ad.dual_level():
        dual = F.dropout(torch.autograd.forward_ad.make_dual(x, x))
        assert torch.equal(*torch.autograd.forward_ad.unpack_dual(dual))
    rows = torch.vmap(F.dropout, randomness="different")(x)
    assert (rows.shape, rows.unique().tolist()) == ((4, 8), [0, 2])


def test_a_checkpoint_recomputes_outside_the_mode_of_its_forward_pass():
    x = ones(4, 8)
    with FlopCounterMode(display=False):
        result = checkpoint(F.dropout, x, use_reentrant=False)
    assert torch.equal(torch.autograd.grad(result.sum(), x)[0], result)
