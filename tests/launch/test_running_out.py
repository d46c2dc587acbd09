"""A call that runs out of memory changes nothing, at whichever allocation that happens."""

import contextlib
import itertools
import warnings
import zlib

import pytest
import torch
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from support import isolated
from torchnpu_sim._parity.copying import Copier

ONE_SEGMENT = {"TORCHNPU_SIM_MEMORY": "2MiB", "TORCHNPU_SIM_CHIP": "ideal"}
BLOCK, PADDING = 512, 32
# Python functions that make several calls, of which an early one writes and succeeds.
SEVERAL_CALLS = {
    "lu",  # fills its `out=` tensors one by one
    "nn.functional.dropout3d",  # unsqueezes in place
    "nn.functional.embedding",  # these two renormalise the weight
    "nn.functional.embedding_bag",
}


def block_of(size):
    return torch.empty(size - PADDING, dtype=torch.uint8, device="npu")


def leave_room(blocks):
    """Returns the ballast that fills the rest of the device."""
    room = block_of(blocks * BLOCK) if blocks else None
    ballast = [] if torch.npu.memory_reserved() else [block_of(BLOCK)]
    (segment,) = torch.npu.memory_snapshot()
    for size in sorted(each["size"] for each in segment["blocks"] if each["state"] == "inactive"):
        ballast += [block_of(part) for part in (min(size, 1 << 20), size - (1 << 20)) if part > 0]
    del room
    return ballast


def state_of(tensor):
    if tensor.layout == torch.sparse_coo:
        members = tensor._indices(), tensor._values()
        return tensor.shape, tensor.is_coalesced(), *map(state_of, members)
    if tensor.layout != torch.strided:
        by_rows = tensor.layout in (torch.sparse_csr, torch.sparse_bsr)
        rows = (tensor.crow_indices, tensor.col_indices)
        members = *(rows if by_rows else (tensor.ccol_indices, tensor.row_indices)), tensor.values
        return tensor.shape, *(state_of(member()) for member in members)
    storage = tensor.untyped_storage()
    contents = torch.empty(0, dtype=torch.uint8).set_(storage.cpu()).numpy().tobytes()
    return tensor.shape, tensor.stride(), tensor.storage_offset(), storage.data_ptr(), contents


def copies_on(device, *values):
    return tree_map(Copier(torch.device(device)), values)


def sweep(call, *args, **kwargs):
    """Gives npu copies of the arguments ever more room. Returns how often that was too little."""
    args, kwargs = copies_on("npu:0", args, kwargs)
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    before = [state_of(tensor) for tensor in tensors]
    rooms = [*range(12), 16, 24, 32, 64, 128, 256, 1024]
    for refusals, blocks in enumerate(rooms):
        ballast = leave_room(blocks)
        try:
            call(*args, **kwargs)
            return refusals
        except torch.OutOfMemoryError:
            del ballast
        assert [state_of(tensor) for tensor in tensors] == before, f"{call}, with {blocks} blocks"
    return len(rooms)


def calls_of(op, sample):
    """The plain call, the one in place, and those with `out=` tensors that must grow or fit."""
    args, kwargs = (sample.input, *sample.args), sample.kwargs
    yield op.op, args, kwargs
    if op.inplace_variant and isinstance(sample.input, torch.Tensor):
        yield op.inplace_variant, (sample.input.clone(), *sample.args), kwargs
    if op.supports_out:
        result = op(*tree_map_only(torch.Tensor, torch.clone, args), **kwargs)
        for pattern in ([False], [True], [True, False], [False, True]):
            fits = itertools.cycle(pattern)

            def out_for(tensor, fits=fits):
                return torch.ones_like(tensor) if next(fits) else tensor.new_empty(0)

            yield op.op, args, kwargs | {"out": tree_map_only(torch.Tensor, out_for, result)}


def sweep_the_database(one_in, samples):
    from support.op_database import op_db

    warnings.simplefilter("ignore")
    refusals = 0
    for op in op_db:
        is_chosen = zlib.crc32(op.full_name.encode()) % one_in == 0 or "_norm" in op.name
        is_runnable = op.supports_dtype(torch.float32, "cpu") and "jiterator" not in op.name
        if not is_chosen or not is_runnable or op.name in SEVERAL_CALLS:
            continue
        movable = (x for x in op.sample_inputs("cpu", torch.float32) if "device" not in x.kwargs)
        for sample in itertools.islice(movable, samples):
            # A form may be refused for another reason, or a sample may fill the device.
            with contextlib.suppress(RuntimeError, TypeError, ValueError, IndexError):
                for call, args, kwargs in calls_of(op, sample):
                    refusals += sweep(call, *args, **kwargs)
    return refusals


@isolated(**ONE_SEGMENT)
def test_a_part_of_torchs_operator_database():
    assert sweep_the_database(one_in=8, samples=3) > 500


@pytest.mark.slow
@isolated(**ONE_SEGMENT)
def test_all_of_torchs_operator_database():
    assert sweep_the_database(one_in=1, samples=12) > 10_000


def statistics(channels=4):
    return torch.zeros(channels), torch.ones(channels)


@isolated(**ONE_SEGMENT)
def test_running_statistics():
    x = torch.randn(8, 4, 16)
    assert sweep(F.batch_norm, x, *statistics(), training=True) > 0
    assert sweep(F.instance_norm, x, *statistics()) > 0
    assert sweep(torch.batch_norm_update_stats, x, *statistics(), 0.1) > 0
    per_rank = torch.randn(2, 4), torch.rand(2, 4)
    gather = torch.batch_norm_gather_stats_with_counts
    assert sweep(gather, x, *per_rank, *statistics(), 0.1, 1e-5, torch.ones(2)) > 0


@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr"])
@isolated(**ONE_SEGMENT)
def test_sparse_tensors_in_place(layout):
    def sparse(density, side=20):
        dense = torch.randn(side, side) * (torch.rand(side, side) < density)
        return dense.to_sparse(layout=getattr(torch, layout))

    warnings.simplefilter("ignore")
    calls = [
        torch.Tensor.add_,
        torch.Tensor.mul_,
        lambda a, b: torch.add(b, b, out=a),
        lambda a, b: torch.mul(b, b, out=a),
    ]
    if layout == "sparse_coo":
        calls += [torch.Tensor.sub_, torch.Tensor.copy_, lambda a, b: torch.sin(b, out=a)]
    else:
        calls += [torch.Tensor.resize_as_sparse_]
    refusals = [sweep(call, sparse(0.3), sparse(0.8)) for call in calls]
    assert refusals.count(0) <= 1, refusals


@isolated(**ONE_SEGMENT)
def test_a_third_partys_operator():
    def append(cache, x):
        cache.copy_(x)
        return x * 2

    library = torch.library.Library("elsewhere", "DEF")
    library.define("append(Tensor(a!) cache, Tensor x) -> Tensor")
    library.impl("append", append, "CPU")
    assert sweep(torch.ops.elsewhere.append, torch.zeros(20_000), torch.ones(20_000)) > 0


@isolated(TORCHNPU_SIM_MEMORY="64MiB")
def test_the_generator_stays_where_it_was():
    state = torch.npu.get_rng_state()
    with pytest.raises(torch.OutOfMemoryError):
        torch.bernoulli(torch.full((1,), 0.5, device="npu").expand(1 << 26))
    assert torch.equal(torch.npu.get_rng_state(), state)


def test_a_result_far_too_large_for_an_empty_device():
    mean, variance = (each.npu() for each in statistics())
    x = torch.ones(1, 4, device="npu").expand(1 << 33, 4)
    with pytest.raises(torch.OutOfMemoryError, match="NPU out of memory"):
        F.batch_norm(x, mean, variance, training=True)
    assert mean.tolist() == [0] * 4
