"""sparse_fill_empty_rows against TensorFlow's kernel, and its growth with the size of the input."""

import argparse
import multiprocessing
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from timing import duration, medians, print_table

import torchnpu_sim

ENTRIES = 1_000_000  # in half as many rows, of which about 14% stay empty
CASES = [(scale * ENTRIES, order) for order in ("sorted", "shuffled") for scale in (1, 10)]


class TensorFlow:
    """tensorflow_peer.py in a process of its own. `version` is empty if it could not start."""

    def __init__(self, python: str) -> None:
        self.process = subprocess.Popen(
            [python, Path(__file__).with_name("tensorflow_peer.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.version = self.process.stdout.readline().strip()

    def run(self, request: str = "again") -> None:
        print(request, file=self.process.stdin, flush=True)
        if self.process.stdout.readline() != "done\n":
            sys.exit("TensorFlow's process failed.")

    def load(self, inputs: dict[str, torch.Tensor]) -> list[torch.Tensor]:
        """Sets the inputs of `run`, and returns the outputs."""
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "inputs.npz"), **{k: v.cpu().numpy() for k, v in inputs.items()})
            self.run(f"load {folder}")
            return [torch.from_numpy(a) for a in np.load(Path(folder, "outputs.npz")).values()]


def make_inputs(entries: int, order: str) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    rows = entries // 2
    indices = torch.randint(rows, (entries, 2))
    if order == "sorted":
        indices[:, 0] = torch.repeat_interleave(indices[:, 0].bincount())
    inputs = {
        "indices": indices,
        "values": torch.randn(entries),
        "dense_shape": torch.tensor([rows, rows]),
        "default_value": torch.tensor(-1.0),
    }
    return {name: tensor.to("npu") for name, tensor in inputs.items()}


def time_case(entries: int, order: str, peer: TensorFlow | None) -> list[str]:
    inputs = make_inputs(entries, order)
    threads = torch.get_num_threads()

    def on_threads(count: int) -> torchnpu_sim.SparseFillEmptyRowsResult:
        torch.set_num_threads(count)
        return torchnpu_sim.sparse_fill_empty_rows(**inputs)

    calls = {"one": lambda: on_threads(1), "all": lambda: on_threads(threads)}
    if peer is not None:
        for ours, theirs in zip(on_threads(threads), peer.load(inputs), strict=True):
            torch.testing.assert_close(ours.cpu(), theirs, rtol=0, atol=0)
        calls["peer"] = peer.run
    seconds = medians(calls, rounds=15 if entries == ENTRIES else 5)
    row = [duration(seconds[name]) for name in calls]
    if peer is not None:
        row += [f"{seconds['peer'] / seconds[name]:.1f}" for name in ("one", "all")]
    return [f"{entries:,} {order}", *row]


def resident_bytes(field: str) -> int:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def memory_case(entries: int, order: str) -> list[str]:
    """Needs a fresh process, where no memory of an earlier call waits to be reused."""
    torchnpu_sim.sparse_fill_empty_rows(**make_inputs(100_000, order))  # pages the code in
    inputs = make_inputs(entries, order)
    torch.npu.empty_cache()
    torch.npu.reset_peak_memory_stats()
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    device, host = torch.npu.memory_allocated(), resident_bytes("VmRSS")
    torchnpu_sim.sparse_fill_empty_rows(**inputs)
    peaks = torch.npu.max_memory_allocated() - device, resident_bytes("VmHWM") - host
    return [f"{entries:,} {order}", *(f"{peak / 2**20:.0f} MiB" for peak in peaks)]


def start_peer(python: str) -> TensorFlow | None:
    try:
        peer = TensorFlow(python)
    except OSError as error:
        print(f"No comparison with TensorFlow: {error}")
        return None
    if peer.version:
        return peer
    print(
        f"No comparison with TensorFlow: {python} cannot import it. Install tensorflow-cpu in "
        "another environment, and name its interpreter with --tensorflow-python."
    )
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tensorflow-python",
        default=sys.executable,
        metavar="PYTHON",
        help="an interpreter that has tensorflow-cpu (default: this one)",
    )
    peer = start_peer(parser.parse_args().tensorflow_python)
    ours = ["1 thread", f"{torch.get_num_threads()} threads"]
    header = ["entries", *ours]
    if peer is not None:
        header += [f"TensorFlow {peer.version}", *(f"speed-up, {name}" for name in ours)]
    rows = [time_case(*case, peer) for case in CASES]
    print_table("sparse_fill_empty_rows, float32, rank 2, two entries a row", header, rows)
    if peer is not None:
        peer.process.communicate()

    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.starmap(memory_case, CASES, chunksize=1)
    print_table("Peak memory of one call", ["entries", "device", "host"], rows)


if __name__ == "__main__":
    main()
