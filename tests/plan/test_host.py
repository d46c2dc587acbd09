"""Weights cost the host nothing in a plan, and data stays real."""

import copy
import json
import resource
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from support.warm import TRANSFORMERS, warm
from torchnpu_sim import _C

content_of = _C.content_of


def host_peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


@warm()
def test_parameters_are_hollow_on_every_thread():
    _C.start_planning()

    def build(_):
        layer = torch.nn.Linear(2**14, 2**14)
        torch.nn.init.trunc_normal_(layer.weight)
        return layer.bfloat16()

    torch.nn.Linear(512, 512).weight.sum().bfloat16()
    before = host_peak_mib()
    with ThreadPoolExecutor(2) as pool:
        layers = list(pool.map(build, range(4)))
    assert {(content_of(each.weight), content_of(each.bias)) for each in layers} == {
        ("hollow", "known")
    }
    assert not layers[0].weight[:9].detach().view(torch.int16).numpy().any()
    assert host_peak_mib() - before < 200


@warm()
def test_copies_of_weights_are_hollow():
    _C.start_planning()
    layer = torch.nn.Linear(1024, 1024)
    copies = [
        copy.deepcopy(layer.state_dict())["weight"],
        layer.weight.npu().untyped_storage().cpu(),  # as torch.save does
        torch.nn.Parameter(torch.empty(1024, 1024)).bfloat16(),
        layer.share_memory().weight,
    ]
    assert [content_of(each) for each in copies] == 4 * ["hollow"]


@warm()
def test_data_stays_real(tmp_path):
    values = np.random.default_rng(0).random((1000, 784))
    torch.save(torch.from_numpy(values), tmp_path / "data.pt")
    noise = torch.randn(1000, 784, generator=torch.Generator().manual_seed(0))
    _C.start_planning()
    for data in (torch.from_numpy(values), torch.load(tmp_path / "data.pt", mmap=True)):
        rows = torch.cat([data.float(), torch.ones(1000, 784)]) * 2
        for workers in (0, 1):
            batches = torch.utils.data.DataLoader(
                rows, 500, num_workers=workers, multiprocessing_context="fork" if workers else None
            )
            first = next(iter(batches))
            assert np.array_equal(first.numpy(), values[:500].astype("float32") * 2)
    assert torch.equal(torch.randn(1000, 784, generator=torch.Generator().manual_seed(0)), noise)
    assert not _C.has_made_up_values()


@warm()
def test_synthetic_data_beyond_the_allowance_is_reported():
    _C.start_planning()
    data = torch.randn(2**15, 2**15)
    assert content_of(data) == "hollow"
    assert [read.op for read in _C.guess_reads()] == ["aten::normal_"]
    assert torch.stack([data[0], data[1]]).std() > 0
    data[5] = 7
    assert (content_of(data[5]), data[5].mean()) == ("known", 7)


def write_headers_only(model, path):
    """A sparse safetensors file of float32 zeros."""
    header, end = {}, 0
    for name, tensor in model.state_dict().items():
        offsets = [end, end := end + 4 * tensor.numel()]
        header[name] = {"dtype": "F32", "shape": list(tensor.shape), "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(file.tell() + end)


@warm(TRANSFORMERS)
def test_a_large_model_is_built_and_loaded_for_nothing(tmp_path):
    import transformers

    _C.start_planning()
    config = transformers.LlamaConfig(num_hidden_layers=4)
    config.save_pretrained(tmp_path)
    models = transformers.AutoModelForCausalLM
    with torch.device("meta"):
        write_headers_only(models.from_config(config), tmp_path / "model.safetensors")

    before = host_peak_mib()
    for model in (
        models.from_config(config).bfloat16().npu(),
        models.from_pretrained(tmp_path, dtype=torch.bfloat16).npu(),
        models.from_pretrained(tmp_path).to("npu", torch.bfloat16),
        models.from_pretrained(tmp_path, dtype=torch.bfloat16, device_map="npu"),
    ):
        assert model(torch.ones(1, 8, dtype=torch.int64, device="npu")).logits.shape[2] == 32000
        assert torch.npu.memory_allocated() >= 2 * model.num_parameters() > 2 * 10**9
    assert host_peak_mib() - before < 300
