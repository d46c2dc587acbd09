"""The layers of torch_npu.contrib."""

import pytest
import torch

from support import isolated
from support.launcher import stand_in


def check_dropped(layer, x, p):
    y = layer(x)
    assert set(y.unique().tolist()) == {0, 1 / (1 - p)}
    assert (y == 0).float().mean().item() == pytest.approx(p, abs=0.05)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    assert layer.eval()(x) is x
    return y


@isolated()
def test_dropout_with_a_byte_mask():
    layer = stand_in("contrib.module").DropoutWithByteMask
    x = torch.ones(2000, device="npu", requires_grad=True)
    check_dropped(layer(0.75), x, 0.75)
    assert not layer(1)(x).any()
    for error, message, call in [
        (ValueError, "probability", lambda: layer(2)),
        (ValueError, "in place", lambda: layer(inplace=True)(x)),
        (RuntimeError, "floating-point", lambda: layer()(x.int())),
        (RuntimeError, "on cpu", lambda: layer()(x.cpu())),
    ]:
        with pytest.raises(error, match=message):
            call()


@isolated()
def test_drop_path_drops_whole_samples_once_it_is_prepared():
    layer = stand_in("contrib.module").NpuDropPath(0.75)
    x = torch.ones(2000, 2, device="npu", requires_grad=True)
    assert layer(x) is layer(x) is x
    layer.enable_droppath_ensemble(layer)
    y = check_dropped(layer, x, 0.75)
    assert torch.equal(y[:, 0], y[:, 1])
