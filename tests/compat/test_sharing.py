"""An npu tensor cannot go to another process, and nobody is left waiting for it."""

import io
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch

from support import found, isolated, run_python
from support.launcher import write_script

SPAWN = multiprocessing.get_context("spawn")


def refused():
    return pytest.raises(NotImplementedError, match="cannot be sent to another process")


@isolated()
def test_the_sender_gets_the_error():
    x = torch.ones(2, 2, device="npu")
    items = [x, x[:0], x.to_sparse(), x.untyped_storage(), {"model": torch.nn.Linear(1, 1).npu()}]
    receiver, sender = SPAWN.Pipe()
    for item in items:
        with refused():
            sender.send(item)
    assert not receiver.poll()
    with refused():
        SPAWN.Process(target=print, args=(x,)).start()
    with ProcessPoolExecutor(1, SPAWN) as executor, refused():
        executor.submit(print, x).result()
    assert sum(count for _, count in found("unsimulated")) == len(items) + 2


@isolated()
def test_a_queue_gives_the_error_to_the_receiver_and_goes_on():
    queue, on_cpu = SPAWN.Queue(), torch.ones(2)
    queue.put(on_cpu.npu())
    queue.put(on_cpu)
    with refused():
        queue.get(timeout=60)
    queue.get(timeout=60).add_(1)
    assert on_cpu.tolist() == [2, 2]  # CPU tensors are still shared


def test_a_data_loader_raises_for_its_worker(tmp_path):
    code = """
        import torch, torchnpu_sim

        def collate(numbers):
            return torch.tensor(numbers, device="npu")

        if __name__ == "__main__":
            list(torch.utils.data.DataLoader([1], num_workers=1, collate_fn=collate, timeout=60))
    """
    last_line = run_python(write_script(tmp_path, code)).stderr.splitlines()[-1]
    assert last_line.startswith("NotImplementedError")
    assert "send it on the CPU" in last_line


def test_copies_by_value_still_work():
    x, file = torch.arange(3.0).npu(), io.BytesIO()
    assert x.share_memory_() is x  # torch does nothing for any device but the CPU
    torch.save(x, file)
    for copy in (pickle.loads(pickle.dumps(x)), torch.load(io.BytesIO(file.getvalue()))):
        assert (copy.device, copy.tolist()) == (x.device, [0, 1, 2])
