"""Copies, views, storages and aliases: what lies around the kernels."""

import copy
import io
import pickle

import pytest
import safetensors.torch
import torch
from torch import nn

from support import assert_bit_equal, isolated, run_python


def test_conjugate_and_negative_views():
    values = torch.randn(3, 4, dtype=torch.complex64)
    lazy = values.npu().conj()
    assert torch.equal(lazy.cpu(), values.conj())
    assert torch.equal(lazy.imag.cpu(), -values.imag)
    assert torch.equal(values.conj().npu().cpu(), values.conj())
    assert torch.equal((lazy * values.npu()).cpu(), values.conj() * values)
    target = torch.empty_like(values)
    torch.ops.aten._copy_from(lazy, target)
    assert torch.equal(target, values.conj())


def test_moving_a_module_keeps_parameters_and_ties():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5, bias=False))
    weight = model[1].weight = model[0].weight
    for device in ("npu", "npu:1", "cpu"):
        model.to(device)
        assert model[0].weight is model[1].weight is weight
        assert weight.device.type == torch.device(device).type
        model(torch.tensor([1], device=device)).sum().backward()
        assert weight.grad.device == weight.device


def test_out_and_resize_grow_the_storage_under_every_view():
    out = torch.empty(0, device="npu")
    view = out.view(0)
    torch.add(torch.arange(1000.0).npu(), 1, out=out)
    assert_bit_equal(view.as_strided((1000,), (1,)), torch.arange(1000.0) + 1)
    out.resize_(1_000_000)
    assert_bit_equal(out[:1000], torch.arange(1000.0) + 1)
    assert view.untyped_storage().nbytes() == 4_000_000


def test_out_may_grow_the_storage_of_an_input():
    buffer = torch.arange(4.0).npu()
    torch.cat([torch.ones(5000).npu(), torch.zeros(1).npu()], out=buffer[4:])
    assert_bit_equal(buffer, torch.arange(4.0))


def test_kernels_see_overlap_as_on_the_cpu():
    values = torch.arange(8.0).npu()
    with pytest.raises(RuntimeError, match="single memory location"):
        values[1:].add_(values[:-1])
    assert values.add_(values).tolist() == list(range(0, 16, 2))


def test_a_storage_that_was_emptied_is_an_error_and_can_come_back():
    tensor = torch.ones(100, device="npu")
    tensor.untyped_storage().resize_(0)
    for use in (lambda: tensor + 1, tensor.cpu, tensor.zero_):
        with pytest.raises(RuntimeError, match="storage has only 0"):
            use()
    tensor.untyped_storage().resize_(400)
    assert tensor.fill_(2).sum().item() == 200


@isolated()
def test_deterministic_mode_fills_what_has_no_value_yet():
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = True
    assert torch.empty(2, device="npu").isnan().all()
    assert torch.ones(1, device="npu").resize_(3).isnan().tolist() == [False, True, True]


def test_set_and_is_set_to():
    source = torch.arange(6.0).npu()
    tensor = torch.empty(0, device="npu").set_(source)
    assert tensor.is_set_to(source)
    tensor.set_(source.untyped_storage(), 2, (50, 2), (2, 1))
    assert tensor[0].tolist() == [2, 3]
    assert source.untyped_storage().nbytes() == 102 * 4
    assert tensor.set_().shape == (0,)
    assert tensor.device == source.device
    with pytest.raises(RuntimeError, match="different device"):
        tensor.set_(torch.ones(2).untyped_storage())


def test_storages_rebuilt_from_a_bare_address():
    tensor = torch.arange(16, dtype=torch.uint8).npu()
    tensor.untyped_storage()[4:8].fill_(9)
    assert tensor[3:9].tolist() == [3, 9, 9, 9, 9, 8]
    shared = torch.from_dlpack(tensor[8:])
    shared.zero_()
    assert (shared.device, tensor[7:10].tolist()) == (tensor.device, [9, 0, 0])


def test_byteswap():
    tensor = torch.tensor([0x0102], dtype=torch.int16, device="npu")
    tensor.untyped_storage().byteswap(torch.int16)
    assert tensor.item() == 0x0201


def test_lazy_clone_is_a_clone():
    tensor = torch.ones(3, device="npu")
    torch._lazy_clone(tensor).zero_()
    assert tensor.sum().item() == 3


def test_in_place_operators_bump_the_version():
    tensors = [torch.ones(2, device="npu") for _ in range(100)]
    torch._foreach_add_(tensors, tensors)
    tensors[0].mul_(2)
    assert [t._version for t in tensors[:2]] == [2, 1]
    assert torch.stack(tensors).sum().item() == 404


@pytest.mark.parametrize("other", ["cpu", "npu:1"])
def test_operands_on_two_devices_are_refused(other):
    here, there = torch.ones(2, 2, device="npu"), torch.ones(2, 2, device=other)
    for operator in (
        lambda: here + there,
        lambda: torch.mm(there, here),
        lambda: torch.cat([here, there]),
        lambda: torch.add(here, here, out=there),
        lambda: here.index_select(0, there[0].long()),
        lambda: there[here[0].long()],
        lambda: nn.functional.conv1d(here, there[None]),
        lambda: nn.functional.embedding(there.long(), here),
    ):
        with pytest.raises(RuntimeError, match="same device") as error:
            operator()
        assert "npu:0" in str(error.value)
        assert other in str(error.value)


def test_what_cuda_too_takes_from_the_cpu():
    values = torch.arange(4.0).npu()
    assert (torch.tensor(2.0) * values).tolist() == [0, 2, 4, 6]
    values[torch.tensor([0, 1])] = torch.tensor(5.0)
    assert values[torch.tensor([1, 3])].tolist() == [5, 3]
    with pytest.raises(RuntimeError, match="same device"):
        torch.tensor(1.0).add_(values[0])
    mixed = [values, torch.ones(1), torch.ones(1, device="npu:1")]
    assert [t.device for t in torch._foreach_neg(mixed)] == [t.device for t in mixed]
    assert torch.ones_like(values, device="cpu").device.type == "cpu"
    assert torch.ones_like(values, device="npu:1").device.index == 1


def test_what_the_device_lacks_is_a_clear_error():
    values = torch.ones(2, device="npu")
    with pytest.raises(NotImplementedError, match="no quantized"):
        torch.quantize_per_tensor(values, 1.0, 0, torch.qint8)
    with pytest.raises(NotImplementedError, match="Could not run 'aten::_cudnn_ctc_loss'"):
        torch._cudnn_ctc_loss(values, values, [1], [1], 0, True, True)
    with pytest.raises(TypeError, match="npu"):
        values.numpy()
    with pytest.raises(RuntimeError, match=r"pinned|same device"):
        torch.zeros(2, device="npu", pin_memory=True)


def test_legacy_tensor_types():
    tensor = torch.npu.FloatTensor([1, 2])
    assert (tensor.type(), tensor.tolist()) == ("torch.npu.FloatTensor", [1, 2])
    assert isinstance(tensor, torch.npu.FloatTensor)
    assert not isinstance(tensor.cpu(), torch.npu.FloatTensor)
    assert isinstance(torch.ones(2).type(torch.npu.LongTensor), torch.npu.LongTensor)
    assert torch.npu.HalfTensor(2, 3).shape == (2, 3)


def test_pinned_memory():
    pinned = torch.arange(4).pin_memory()
    assert pinned.is_pinned()
    assert pinned[2:].is_pinned()
    assert not torch.arange(4).is_pinned()
    back = pinned.to("npu", non_blocking=True).to("cpu", non_blocking=True)
    torch.npu.synchronize()
    assert back.is_pinned()
    assert back.tolist() == [0, 1, 2, 3]


def save_and_load(value, **options):
    file = io.BytesIO()
    torch.save(value, file, _use_new_zipfile_serialization=options.pop("zipfile", True))
    file.seek(0)
    return torch.load(file, **options)


@pytest.mark.parametrize(
    "round_trip",
    [
        copy.deepcopy,
        save_and_load,
        lambda value: save_and_load(value, weights_only=False),
        lambda value: save_and_load(value, zipfile=False),
    ],
    ids=["deepcopy", "weights_only", "full", "legacy"],
)
def test_round_trips_keep_devices_and_sharing(round_trip):
    base = torch.arange(6.0, device="npu:1")
    base, view, weight = round_trip([base, base[2:], nn.Parameter(torch.ones(2).npu())])
    view.zero_()
    assert (base.device.index, base.tolist()) == (1, [0, 1, 0, 0, 0, 0])
    assert (type(weight), weight.device.index) == (nn.Parameter, 0)


def test_pickle_and_map_location():
    tensor = torch.randn(3, 2).T
    assert_bit_equal(pickle.loads(pickle.dumps(tensor.npu())), tensor)
    assert save_and_load(tensor, map_location="npu:1").device.index == 1
    assert save_and_load(tensor.npu(), map_location={"npu:0": "npu:1"}).device.index == 1


def test_a_nested_tensor_keeps_its_metadata_on_the_cpu_when_it_is_loaded():
    nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(1)])
    loaded = save_and_load(nested, map_location="npu:1")
    assert_bit_equal(loaded.to_padded_tensor(0.0), nested.to_padded_tensor(0.0))


def test_safetensors(tmp_path):
    tensor = torch.randn(3, 2, dtype=torch.bfloat16)
    safetensors.torch.save_file({"w": tensor.npu()}, tmp_path / "w.safetensors")
    assert_bit_equal(safetensors.torch.load_file(tmp_path / "w.safetensors", "npu:1")["w"], tensor)


def test_a_saved_file_opens_in_plain_torch(tmp_path):
    torch.save({"w": torch.arange(3).npu()}, tmp_path / "w.pt")
    code = "import torch; print(torch.load('w.pt', map_location='cpu'), hasattr(torch, 'npu'))"
    assert run_python(code=code, cwd=tmp_path).stdout == "{'w': tensor([0, 1, 2])} False\n"
