"""A simulated device may be larger than its host."""

import os

import pytest
import torch

import torchnpu_sim
from support import isolated

with open("/proc/meminfo") as meminfo:
    SIZES = {line.split(":")[0]: int(line.split()[1]) << 10 for line in meminfo}
TOO_MANY = 2 * (SIZES["MemTotal"] + SIZES["SwapTotal"])
LARGE_DEVICE = {"TORCHNPU_SIM_MEMORY": "1TiB", "TORCHNPU_SIM_SANITIZE": ""}

pytestmark = pytest.mark.skipif(TOO_MANY > 400 << 30, reason="the host rivals the largest device")


def huge():
    return torch.empty(TOO_MANY // 4, device="npu")


def pad_to_huge():
    nested = torch.nested.nested_tensor([torch.ones(1)], device="npu")
    return torch.nested.to_padded_tensor(nested, 0.0, (1, TOO_MANY // 4))


WRITES = {
    "fill": lambda: huge().fill_(1),
    "in place": lambda: huge().add_(1),
    "out": lambda: torch.add(torch.ones(1, device="npu").expand(TOO_MANY // 4), 1, out=huge()),
    "factory": lambda: torch.ones(TOO_MANY // 4, device="npu"),
    "result": lambda: huge() + 1,
    "copy from the host": lambda: huge().copy_(torch.ones(1)),
    "copy on the device": lambda: huge().copy_(huge()),
    "growing a storage": lambda: huge().resize_(TOO_MANY // 4 + 1),
    "handwritten kernel": pad_to_huge,
}


@pytest.mark.parametrize("name", WRITES)
@isolated(**LARGE_DEVICE)
def test_a_write_that_the_host_cannot_hold_is_an_error(name):
    with open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # should the check fail, this is the process to kill
    with pytest.raises(torch.OutOfMemoryError, match=r"host is out of memory.*needs \d+ MiB"):
        WRITES[name]()
    assert torch.ones(2, device="npu").sum().item() == 2


@isolated(**LARGE_DEVICE)
def test_writes_to_a_part_of_a_huge_tensor_need_only_that_part():
    cache = huge().view(-1, 256)
    rows = torch.tensor([0, len(cache) - 1], device="npu")
    cache[rows] = torch.ones(2, 256, device="npu")
    cache.index_add_(0, rows, torch.ones(2, 256, device="npu"))
    cache[1:1000].fill_(3)
    cache[:: len(cache) // 100, 0].fill_(2)
    torchnpu_sim.assemble(torch.full((500, 256), 4.0, device="npu"), [1000, 0], cache[:2000])
    assert cache[[0, 1, 1000, -1], 1].tolist() == [2, 3, 4, 2]
    resident_pages = int(open("/proc/self/statm").read().split()[1])  # noqa: SIM115
    assert resident_pages * os.sysconf("SC_PAGE_SIZE") < 2 << 30
