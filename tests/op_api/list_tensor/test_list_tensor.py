import copy
import gc

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support import assert_bit_equal, isolated
from torchnpu_sim import ListTensor, ListTensorDesc, assemble, report, use_chip

TAG = 1 << 32
TEN = [(2 * i + 1, 2 * i + 2) for i in range(10)]
# shapes, style, and the words before the pointers
VECTORS = [
    ([(1, 2, 3), (4, 5, 6)], "index", [72, 3, 1, 2, 3, 0x100000003, 4, 5, 6]),
    ([(1, 2, 3), (4, 5, 6)], "count", [72, 0x200000003, 1, 2, 3, 3, 4, 5, 6]),
    ([(1, 2, 3), (4, 5, 6)], "aclnn", [72, 0x100000003, 1, 2, 3, 0x100000003, 4, 5, 6]),
    ([(2, 5)], "count", [32, 0x100000002, 2, 5]),
    ([(2, 5)], "index", [32, 2, 2, 5]),
    ([(3,), (5,), (7,)], "index", [56, 1, 3, 0x100000001, 5, 0x200000001, 7]),
    ([(3,), (5,), (7,)], "pointer_only", [24, 0x300000000, 0xFFFFFFFF]),
    ([(2, 3), (4,)], "index", [48, 2, 2, 3, 0x100000001, 4]),
    ([(4,), (2, 3)], "index", [48, 1, 4, 0x100000002, 2, 3]),
    (TEN, "index", [248, *(word for i in range(10) for word in (2 + i * TAG, *TEN[i]))]),
    (TEN, "pointer_only", [24, 10 * TAG, 0xFFFFFFFF]),
    ([(), (2,)], "aclnn", [32, TAG, TAG + 1, 2]),
]


def rand(*shape):
    return torch.rand(shape).npu()


def decode(words):
    return ListTensorDesc(torch.tensor(words, device="npu"))


@pytest.mark.parametrize(("shapes", "style", "head"), VECTORS)
def test_worked_vectors(shapes, style, head):
    tensors = [rand(*shape) for shape in shapes]
    pointers = [tensor.data_ptr() for tensor in tensors]
    assert_bit_equal(ListTensor(tensors, style).words, torch.tensor(head + pointers))
    desc = decode(head + pointers)
    assert [desc.data_ptr(i) for i in range(len(desc))] == pointers
    if style == "pointer_only":
        with pytest.raises(RuntimeError, match="no shapes"):
            desc.tensor(0, torch.float32)
    else:
        assert [desc.shape(i) for i in range(len(desc))] == shapes


SHAPES = st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1, max_size=5)
STYLES = st.sampled_from(["index", "count", "aclnn"])


@given(SHAPES, STYLES, st.sampled_from([torch.int8, torch.float16, torch.complex64]))
def test_round_trip(shapes, style, dtype):
    tensors = [(torch.rand(2, *shape) * 100).to(dtype).npu()[1] for shape in shapes]
    packed = ListTensor(iter(tensors), style)
    desc = ListTensorDesc(packed.words)
    assert len(desc) == len(packed) == len(tensors)
    for index, tensor in enumerate(tensors):
        view = desc.tensor(index, dtype)
        assert_bit_equal(view, tensor.cpu())
        assert view.data_ptr() == desc.data_ptr(index) == tensor.data_ptr()


def test_a_view_shares_the_memory():
    tensor = torch.arange(6.0, device="npu")
    view = ListTensorDesc(ListTensor([tensor[:5]]).words).tensor(-1, torch.float32)
    view += 10
    assert tensor.tolist() == [10, 11, 12, 13, 14, 5]
    assemble([(view[:2], [2]), (view[2:4], [0])], tensor)  # it aliases through another storage
    assert view.tolist() == [12, 13, 10, 11, 14]


def test_the_list_and_its_views_keep_the_memory_alive():
    gc.collect()
    before = torch.npu.memory_allocated()
    tensor = torch.full((1000,), 7.0, device="npu")
    packed = ListTensor([tensor])
    tensor.set_(rand(1))
    desc = ListTensorDesc(packed.words)
    view = desc.tensor(0, torch.float32)
    del packed, tensor
    assert view.tolist() == [7] * 1000
    del view
    assert torch.npu.memory_allocated() == before
    with pytest.raises(RuntimeError, match=r"tensor 0\. .* not in a live npu allocation"):
        desc.tensor(0, torch.float32)


def test_a_list_cannot_be_copied():
    with pytest.raises(TypeError, match="cannot be copied or pickled"):
        copy.deepcopy(ListTensor([torch.ones(2, device="npu")]))


def test_the_words_may_lie_inside_a_larger_tensor():
    words = torch.tensor([-1, 24, 1, 4, 512, -1], device="npu")
    assert ListTensorDesc(words[1:]).shape(0) == (4,)
    with pytest.raises(RuntimeError, match="past the end of the list's 24 bytes"):
        ListTensorDesc(words[1:4])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([0, 1, 4, 512], "offset in word 0 is 0"),
        ([8, 512], "offset in word 0 is 8"),
        ([25, 1, 4, 512], "multiple of 8"),
        ([32, 1, 4, 512], "past the end"),
        ([-8, 1, 4, 512], "past the end"),
        ([24, 2, 4, 512], "runs into the pointers"),
        ([24, 65, 4, 512], "rank 65; the limit is 64"),
        ([24, 1, -4, 512], "extent -4"),
        ([32, 2, 2**32, 2**31, 512], "overflow"),
        ([40, 3, 0, 2**32, 2**31, 512], "overflow"),
        ([40, 1, 4, 1 + 2 * TAG, 4, 512, 512], "descriptor 1 is tagged 2"),
        ([40, 1 + TAG, 4, 1, 4, 512, 512], "descriptor 1 is tagged 0"),
        ([24, 1 + 2 * TAG, 4, 512, 512], "count in word 1 is 2"),
        ([24, 3 * TAG, -1, 512, 512, 512], "rank 4294967295"),
        ([24, 3 * TAG, 0xFFFFFFFF, 512], "needs 6 words"),
    ],
)
def test_a_damaged_layout(words, message):
    with pytest.raises(RuntimeError, match=f"ListTensor: .*{message}"):
        decode(words)


def test_a_damaged_address_or_extent():
    tensor, on_host = rand(4), torch.rand(4)
    address = tensor.data_ptr()
    for extent, pointer, dtype, message in [
        (4, 0, torch.float32, "not in a live"),
        (4, -4, torch.float32, "not in a live"),
        (4, on_host.data_ptr(), torch.float32, "not in a live"),
        (1, address + 16, torch.float32, "not in a live"),
        (1, address + 2, torch.float32, "not aligned"),
        (5, address, torch.float32, "runs past its allocation"),
        (4, address + 4, torch.float32, "runs past its allocation"),
        (4, address, torch.int64, "runs past its allocation"),
        (2**62, address, torch.float32, "overflow"),
    ]:
        with pytest.raises(RuntimeError, match=rf"cannot view tensor 0\. .*{message}"):
            decode([24, 1, extent, pointer]).tensor(0, dtype)


@settings(max_examples=300)
@given(SHAPES, STYLES, st.data())
def test_random_damage_is_refused_or_stays_in_live_memory(shapes, style, data):
    arena = torch.zeros(128, device="npu")
    tensors = [arena[: torch.Size(shape).numel()].view(shape) for shape in shapes]
    words = ListTensor(tensors, style).words.tolist()
    at = data.draw(st.integers(0, len(words) - 1))
    words[at] ^= data.draw(st.sampled_from([1 << bit for bit in range(63)] + [-1]))
    try:
        desc = decode(words)
        views = [desc.tensor(index, torch.float32) for index in range(len(desc))]
    except RuntimeError as error:
        refusal = str(error)
    else:
        blocks = [
            block
            for segment in torch.npu.memory_snapshot()
            for block in segment["blocks"]
            if block["state"] == "active_allocated"
        ]
        for view in filter(torch.numel, views):
            assert any(
                0 <= view.data_ptr() - block["address"] <= block["requested_size"] - view.nbytes
                for block in blocks
            )
        return
    assert refusal.startswith("ListTensor: ")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ListTensor([]), ValueError, "empty list"),
        (lambda x: ListTensor(x), TypeError, "one tensor"),
        (lambda x: ListTensor([x, 1]), TypeError, "tensor 1 must be a tensor"),
        (lambda x: ListTensor([x, x.cpu()]), RuntimeError, "tensor 1 is on cpu"),
        (lambda x: ListTensor([x.cpu()]), RuntimeError, "tensor 0 must be on an npu"),
        (lambda x: ListTensor([x, x.to("meta")]), RuntimeError, "on one npu"),
        (lambda x: ListTensor([x, x.to_sparse()]), RuntimeError, "Sparse"),
        (lambda x: ListTensor([x, x.T]), RuntimeError, "tensor 1 is not contiguous"),
        (lambda x: ListTensor([x.view(torch.cfloat).conj()]), RuntimeError, "resolve_conj"),
        (lambda x: ListTensor([x], "Index"), ValueError, "expected one of index, count"),
        (lambda x: ListTensorDesc([24, 1, 4, 512]), TypeError, "must be a tensor"),
        (lambda x: ListTensorDesc(x), RuntimeError, "1-d int64"),
        (lambda x: ListTensorDesc(x.long()[:, 0]), RuntimeError, "contiguous"),
        (lambda x: ListTensorDesc(x.long()[0, :0]), RuntimeError, "no words"),
        (lambda x: decode([24, 1, 4, 512]).shape(1), IndexError, "index 1 is out of range"),
        (lambda x: decode([24, 1, 4, 512]).tensor(0, "float"), TypeError, "torch.dtype"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(rand(2, 2))


@isolated()  # opcheck compares addresses of clones, which only a fresh allocator places alike
def test_opcheck():
    tensors = [rand(2, 3), rand(4)]
    torch.library.opcheck(torch.ops.npu.list_tensor_decode.default, (ListTensor(tensors).words,))
    for style in ("index", "pointer_only"):
        torch.library.opcheck(torch.ops.npu.list_tensor_pack.default, (tensors, style))


def on_a_chip(supported):
    words = torch.tensor([24, 1, 4, 512], device="npu")
    for call in (lambda: ListTensor([words]), lambda: ListTensorDesc(words)):
        if supported:
            assert len(call()) == 1
        else:
            with pytest.raises(RuntimeError, match=r"not supported on .*310P.*A2.*A3"):
                call()


@pytest.mark.parametrize("chip", ["Ascend910A", "Ascend310B", "Ascend950"])
def test_chips_that_refuse(chip):
    with use_chip(chip):
        on_a_chip(False)


@pytest.mark.parametrize("chip", ["Ascend310P3", "Ascend910_9382"])
def test_chips_that_support(chip):
    with use_chip(chip):
        on_a_chip(True)


@isolated(TORCHNPU_SIM_DEVICES="2", TORCHNPU_SIM_SANITIZE="1", TORCHNPU_SIM_STRICT="1")
def test_two_devices_under_the_sanitizer():
    here, there = torch.ones(2, device="npu:0"), torch.ones(2, device="npu:1")
    words = ListTensor([there]).words
    view = ListTensorDesc(words).tensor(0, torch.float32)
    assert (view.device, view.tolist()) == (there.device, [1, 1])
    assert {each.kind for each in report().findings} == {"synchronization"}
    with pytest.raises(RuntimeError, match="tensor 1 is on npu:1"):
        ListTensor([here, there])
    with pytest.raises(RuntimeError, match="is on npu:1, not on npu:0"):
        ListTensorDesc(words.to("npu:0")).tensor(0, torch.float32)
    with torch.npu.stream(torch.npu.Stream(1)):
        view.zero_()
    with pytest.raises(RuntimeError, match="Two streams race"):
        there.zero_()
