"""Pads a batch of tokenised sentences on the npu, and compares the result with the CPU's."""

import pydoc_data.topics
import re
import statistics
import timeit
import warnings

import torch

import torchnpu_sim  # noqa: F401


def tokenised_sentences() -> list[torch.Tensor]:
    """The sentences of Python's built-in language reference, as word ids from 1 up."""
    vocabulary: dict[str, int] = {}
    sentences = re.split(r"(?<=[.!?])\s+", " ".join(pydoc_data.topics.topics.values()))
    words = (re.findall(r"\w+", sentence.lower())[:128] for sentence in sentences)
    ids = ([vocabulary.setdefault(word, len(vocabulary) + 1) for word in line] for line in words)
    return [torch.tensor(line) for line in ids if line]


def milliseconds_to_pad(nested: torch.Tensor) -> float:
    times = timeit.repeat(lambda: torch.nested.to_padded_tensor(nested, 0), number=1, repeat=25)
    return statistics.median(times) * 1000


def main() -> None:
    warnings.filterwarnings("ignore", "The PyTorch API of nested tensors")
    sentences = tokenised_sentences()
    on_cpu = torch.nested.nested_tensor(sentences)
    on_npu = torch.nested.nested_tensor(sentences, device="npu")
    padded = torch.nested.to_padded_tensor(on_npu, 0)
    equal = torch.equal(padded.cpu(), torch.nested.to_padded_tensor(on_cpu, 0))

    lengths = [len(sentence) for sentence in sentences]
    print(f"input:   {len(lengths)} sentences of {min(lengths)} to {max(lengths)} tokens")
    print(f"output:  {tuple(padded.shape)} on {padded.device} ({torch.npu.get_device_name()})")
    print(f"parity:  {'bit-equal to' if equal else 'DIFFERS from'} the CPU")
    print(
        f"memory:  {torch.npu.memory_allocated() / 2**20:.2f} MiB allocated, "
        f"{torch.npu.memory_reserved() / 2**20:.2f} MiB reserved"
    )
    npu_time, cpu_time = milliseconds_to_pad(on_npu), milliseconds_to_pad(on_cpu)
    print(f"time:    {npu_time:.2f} ms on npu, {cpu_time:.2f} ms with torch's CPU kernel")
    raise SystemExit(not equal)


if __name__ == "__main__":
    main()
