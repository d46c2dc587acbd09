"""A device address cannot be read, so a kernel of torch's that tries to would kill the process."""

import contextlib
import io
import itertools
import math
import os
import random
import resource
import signal
import tempfile
import warnings
from typing import NamedTuple

import pytest
import torch
from torch.utils._pytree import tree_leaves

from support import isolated

aten = torch.ops.aten
on_the_ideal_chip = isolated(TORCHNPU_SIM_CHIP="ideal", TORCHNPU_SIM_MEMORY="256MiB")


def floats(*shape, device):
    return torch.rand(shape).to(device)


def integers(*shape, device, high=1 << 30):
    return torch.randint(high, shape).to(device)


def with_gradients(operator, *inputs):
    result = operator(*(tensor.requires_grad_() for tensor in inputs))
    return result, torch.autograd.grad(result.square().sum(), inputs)


def image_and_grid(device):
    return floats(1, 2, 3, 3, device=device), floats(1, 2, 2, 2, device=device)


def draw_from_a_loaded_engine(device):
    file = io.BytesIO()
    torch.save(torch.quasirandom.SobolEngine(3, scramble=True, seed=0), file)
    file.seek(0)
    return torch.load(file, map_location=device, weights_only=False).draw(4)


VALID = {
    "SobolEngine": draw_from_a_loaded_engine,
    "_sobol_engine_draw": lambda d: aten._sobol_engine_draw(
        integers(3, device=d), 4, integers(3, 30, device=d), 3, 0, torch.float32
    ),
    "_sobol_engine_ff_": lambda d: aten._sobol_engine_ff_(
        integers(3, device=d), 4, integers(3, 30, device=d), 3, 0
    ),
    "_sobol_engine_scramble_": lambda d: aten._sobol_engine_scramble_(
        integers(3, 30, device=d), integers(3, 30, 30, device=d, high=2).tril(), 3
    ),
    "_sobol_engine_initialize_state_": lambda d: aten._sobol_engine_initialize_state_(
        integers(3, 30, device=d, high=1), 3
    ),
    "_grid_sampler_2d_cpu_fallback": lambda d: with_gradients(
        lambda *inputs: aten._grid_sampler_2d_cpu_fallback(*inputs, 0, 0, False), *image_and_grid(d)
    ),
    "_grid_sampler_2d_cpu_fallback.out": lambda d: aten._grid_sampler_2d_cpu_fallback.out(
        *image_and_grid(d), 0, 0, False, out=floats(0, device=d)
    ),
    "_grid_sampler_2d_cpu_fallback_backward": lambda d: aten._grid_sampler_2d_cpu_fallback_backward(
        floats(1, 2, 2, 2, device=d), *image_and_grid(d), 0, 0, False
    ),
    "range.out_": lambda d: aten.range.out_(0, 3, out=floats(4, device=d)),
    # These do not crash, but call a kernel that only the CPU has.
    "kaiser_window": lambda d: [torch.kaiser_window(5, *x, device=d) for x in ([], [False, 3.0])],
    "conj_physical_": lambda d: torch.rand(3, dtype=torch.complex64).to(d).conj_physical_(),
    "_batch_norm_no_update": lambda d: aten._batch_norm_no_update(
        floats(2, 3, device=d), *(floats(3, device=d) for _ in range(4)), 0.1, 1e-5
    )[0],
    "_reshape_from_tensor": lambda d: with_gradients(
        lambda x: aten._reshape_from_tensor(x, torch.tensor([3, 2])), floats(6, device=d)
    ),
}


@pytest.mark.parametrize("name", VALID)
@on_the_ideal_chip
def test_a_composite_that_reads_memory_agrees_with_the_cpu(name):
    results = {}
    for device in ("cpu", "npu"):
        torch.manual_seed(0)
        results[device] = tree_leaves(VALID[name](device))
    assert all(tensor.device.type == "npu" for tensor in results["npu"])
    torch.testing.assert_close([tensor.cpu() for tensor in results["npu"]], results["cpu"])


def nested(*shape, dtype=torch.float32):
    return torch.nested.nested_tensor([torch.ones(shape, dtype=dtype)] * 2, device="npu")


def dense(values):
    return torch.tensor(values, device="npu")


# One operand that is not dense takes the call past the kernel for dense tensors.
NOT_DENSE = {
    "_reshape_from_tensor": lambda op: op(nested(2), dense([2, -1, 2])),
    "_rowwise_prune-nested": lambda op: op(nested(2), nested(1, dtype=torch.bool), torch.int64),
    "_rowwise_prune-sparse": lambda op: op(dense([[1.0]]).to_sparse(), dense([True]), torch.int64),
    "_saturate_weight_to_fp16": lambda op: op(nested(2)),
    "choose_qparams_optimized": lambda op: op(nested(), 2, 2, 0.5, 4),
    "fbgemm_linear_fp16_weight": lambda op: op(
        dense([[1.0]]),
        aten.fbgemm_pack_gemm_matrix_fp16(torch.ones(1, 1)),
        dense([1.0]).to_sparse(),
    ),
    "fbgemm_linear_quantize_weight": lambda op: op(nested(2)),
    "fbgemm_pack_gemm_matrix_fp16": lambda op: op(nested(2)),
    "fbgemm_pack_quantized_matrix": lambda op: op(nested(2, dtype=torch.int8)),
    "fbgemm_pack_quantized_matrix-KN": lambda op: op(nested(2, dtype=torch.int8), 2, 2),
}


@pytest.mark.parametrize("name", NOT_DENSE)
@on_the_ideal_chip
def test_a_composite_that_reads_memory_survives_other_layouts(name):
    """None of them is meant for these layouts, so a result is as good as a refusal."""
    with contextlib.suppress(RuntimeError):
        NOT_DENSE[name](getattr(aten, name.partition("-")[0]))
    assert dense([1, 2]).sum().item() == 3


@pytest.mark.parametrize(
    ("name", "gates"), [("rnn_tanh", 1), ("rnn_relu", 1), ("gru", 3), ("lstm", 4)]
)
@on_the_ideal_chip
def test_batch_sizes_belong_on_the_cpu_beside_nested_data_too(name, gates):
    hidden, weights = floats(1, 2, 2, device="npu"), [floats(2 * gates, 2, device="npu")] * 2
    state = [hidden, hidden] if name == "lstm" else hidden
    with pytest.raises(RuntimeError, match="batch_sizes must be on the CPU"):
        getattr(aten, name).data(
            nested(2), dense([2, 1]), state, weights, False, 1, 0.0, False, False
        )


SEEDS = 48
SHARDS = 4
DTYPES = [torch.float32] * 4 + [torch.int64, torch.float64, torch.complex64, torch.int8]
LAYOUTS = {
    "coo": torch.Tensor.to_sparse,
    "csr": torch.Tensor.to_sparse_csr,
    "nested": lambda tensor: torch.nested.nested_tensor([*tensor]),
}
INTEGRAL = ("indices", "index", "offsets", "lengths", "sizes", "strides", "pivots", "shape")
CHOICES = {
    "int": [0, 0, 1, 1, 1, 2, 2, 3, -1],
    "SymInt": [0, 1, 1, 1, 2, 2, 3],
    "float": [0.0, 0.5, 1.0],
    "number": [0, 1, 2, 0.5],
    "bool": [False, True],
    "str": ["sum", "none", "reduced", "fro", "L", "constant", "same", "floor", "ij"],
    "Layout": [torch.strided] * 4 + [torch.sparse_coo, torch.sparse_csr],
    "MemoryFormat": [torch.contiguous_format, torch.preserve_format],
}


class Call(NamedTuple):
    overload: str
    seed: int
    place: str  # "cpu", "npu", or "both" for some tensors on each


class Arguments:
    """Seeded values for a schema, the same in every place.

    The first seeds give tensors that are all alike, which most operators want: floats and then
    integers of each rank. Later ones stray from that, and bring other layouts.
    """

    def __init__(self, call):
        self.random = random.Random(f"{call.overload} {call.seed}")
        self.pick = self.random.choice
        self.generator = torch.Generator().manual_seed(call.seed)
        self.place = call.place
        self.strays = call.seed >= 18
        self.rank = call.seed % 6
        self.extent = self.mostly(2, [1, 3])
        self.dtype = torch.int64 if 12 <= call.seed < 18 else self.mostly(torch.float32, DTYPES)
        self.layout = self.pick(["dense", *LAYOUTS]) if call.seed >= 30 else "dense"
        self.wants_gradients = self.pick([False, False, True])

    def mostly(self, usual, others):
        return self.pick(others) if self.strays and self.random.random() < 0.3 else usual

    def tensor(self, argument):
        rank, dtype = self.mostly(self.rank, range(5)), self.mostly(self.dtype, DTYPES)
        if any(word in argument.name for word in INTEGRAL):
            rank, dtype = self.pick([rank, 1]), self.mostly(torch.int64, [torch.int32])
        elif any(word in argument.name for word in ("mask", "condition")):
            rank, dtype = self.mostly(rank, [1]), self.mostly(torch.bool, DTYPES)
        elif any(word in argument.name for word in ("bias", "running", "mean")):
            rank = self.mostly(1, [rank])
        shape = [0] if argument.is_out and self.pick([False, True]) else [self.extent] * rank
        either = self.pick(["cpu", "npu"])
        device = either if self.place == "both" else self.place
        # Many kernels trust their arguments. The slack keeps a small overrun off the heap.
        values = (torch.rand(256, generator=self.generator) + self.pick([0.1, 1])).to(dtype)
        layout = self.mostly(self.layout, ["dense"])
        if layout == "dense" or len(shape) < {"csr": 2, "nested": 1}.get(layout, 0):
            tensor = values.to(device)[: math.prod(shape)].view(shape).detach()
        else:
            tensor = LAYOUTS[layout](values[: math.prod(shape)].view(shape)).to(device)
        is_input = dtype.is_floating_point and not argument.is_write
        return tensor.requires_grad_(self.wants_gradients and is_input)

    def value(self, kind, argument):
        if argument.name == "device":
            return torch.device("cpu" if self.place == "cpu" else "npu")
        if isinstance(kind, torch.OptionalType):
            is_given = argument.name != "pin_memory" and self.pick([False, True])
            return self.value(kind.getElementType(), argument) if is_given else None
        if isinstance(kind, torch.ListType):
            length = argument.N or self.pick([1, 2, self.rank, max(self.rank - 2, 1)])
            return [self.value(kind.getElementType(), argument) for _ in range(length)]
        if isinstance(kind, torch.TensorType):
            return self.tensor(argument)
        if str(kind) == "Storage":
            return torch.ones(8, device="cpu" if self.place == "cpu" else "npu").untyped_storage()
        if str(kind) == "ScalarType":
            return self.pick([self.dtype, torch.float32, torch.int64])
        if "size" in argument.name and str(kind) in ("int", "SymInt"):
            return self.mostly(self.extent, [0, 1, 2])
        return self.pick(CHOICES.get(str(kind), [None]))

    def of(self, schema):
        return {
            argument.name: self.value(argument.real_type, argument)
            for argument in schema.arguments
            if not argument.has_default_value()
            or argument.name == "device"
            or self.random.random() < 0.3
        }


def operator_of(overload):
    name, _, variant = overload.partition(".")
    return getattr(getattr(aten, name), variant or "default")


def may_see_device_tensors(overload):
    """False for an operator that is only a CPU kernel for values, which always gets aliases."""

    def has_kernel(key):
        return torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{overload}", key)

    operator = operator_of(overload)
    return (
        not has_kernel("CPU")
        or has_kernel("CompositeImplicitAutograd")
        or has_kernel("CompositeExplicitAutograd")
        or operator.is_view
        or torch.Tag.inplace_view in operator.tags
        or overload.startswith(("_fused_sdp_choice", "empty", "is_set_to"))
    )


def swept_overloads():
    names = sorted(torch._C._dispatch_get_all_op_names())
    overloads = [name.removeprefix("aten::") for name in names if name.startswith("aten::")]
    return list(filter(may_see_device_tensors, overloads))


def calls_of(overload):
    kinds = [str(argument.type) for argument in operator_of(overload)._schema.arguments]
    has_several = sum("Tensor" in kind for kind in kinds) > 1
    places = ["npu", "both"] if has_several else ["npu"]
    return [Call(overload, *variant) for variant in itertools.product(range(SEEDS), places)]


def computes(call):
    """Makes the call, and then its backward."""
    operator = operator_of(call.overload)
    computed = False
    try:
        results = operator(**Arguments(call).of(operator._schema))
        computed = True
        for result in tree_leaves(results):
            if isinstance(result, torch.Tensor) and result.requires_grad:
                result.backward(torch.ones_like(result), retain_graph=True)
    except Exception:
        pass
    return computed


def run_in_a_child(calls):
    """Returns whether each call computed, up to one that killed the child, and the signal or 0."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile(buffering=0) as log:
        if (child := os.fork()) == 0:
            try:
                os.chdir(folder)  # from_file makes files
                warnings.simplefilter("ignore")
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
                for call in calls:
                    signal.alarm(20)
                    log.write(bytes([computes(call)]))
            finally:
                os._exit(0)
        _, status = os.waitpid(child, 0)
        log.seek(0)
        return list(log.read()), os.WTERMSIG(status)


def kills_the_cpu_too(overload):
    """Such a kernel trusts its arguments, and which of the bad ones kill it changes by chance."""
    _, death = run_in_a_child(Call(overload, seed, "cpu") for seed in range(SEEDS))
    return death != 0


def faults_or_hangs(call):
    """Tries it alone, since an earlier call may have spoilt the heap."""
    _, death = run_in_a_child([call])
    return death in (signal.SIGSEGV, signal.SIGALRM)


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
@on_the_ideal_chip
def test_every_operator_computes_or_raises(shard):
    overloads = swept_overloads()[shard::SHARDS]
    waiting = [call for overload in overloads for call in calls_of(overload)]
    computed, fatal = [], []
    while waiting:
        batch = waiting[:2000]
        outcomes, death = run_in_a_child(batch)
        computed += [call for call in itertools.compress(batch, outcomes) if call.place == "npu"]
        del waiting[: len(outcomes)]
        assert death or len(outcomes) == len(batch)
        if len(outcomes) < len(batch):
            suspect = waiting.pop(0)
            if not kills_the_cpu_too(suspect.overload):
                if not faults_or_hangs(suspect):
                    continue
                fatal.append(suspect)
            waiting = [call for call in waiting if call.overload != suspect.overload]
    assert not fatal, "\n".join(map(str, fatal))
    assert len(computed) > 10 * len(overloads)
    assert len({call.overload for call in computed}) > len(overloads) * 2 / 3
