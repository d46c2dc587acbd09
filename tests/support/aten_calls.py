"""Valid calls of ATen's overloads, recorded while torch's OpInfo samples run on the CPU."""

import contextlib
import functools
import itertools
import warnings

import torch
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map, tree_map_only

from support import tensors_in

SAMPLES = 8  # of each OpInfo
# An OpInfo runs in the first that it supports. None is int64, which would look like an index.
SOURCE_DTYPES = (torch.float32, torch.int16, torch.complex64, torch.bool)


def copied(tree, convert=torch.clone):
    return tree_map_only(torch.Tensor, lambda tensor: convert(tensor.detach()), tree)


def on_npu(tree, convert=torch.clone):
    def move(value):
        if isinstance(value, torch.Tensor):
            return convert(value).npu()
        return torch.device("npu") if isinstance(value, torch.device) else value

    return tree_map(move, tree)


def overload_named(name):
    packet, overload = name.split(".")
    return getattr(getattr(torch.ops.aten, packet), overload)


class _Recorder(TorchDispatchMode):
    """Keeps the call of each overload whose first tensor has the most axes longer than 1."""

    def __init__(self):
        super().__init__()
        self.calls, self._scores = {}, {}

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        tensors, name = tensors_in((args, kwargs)), func.__name__
        usable = all(t.layout == torch.strided and 0 < t.numel() < 10_000 for t in tensors)
        if tensors and usable and func.namespace == "aten" and not func.is_view:
            first = tensors[0]
            score = first.dtype in SOURCE_DTYPES, first.dtype == torch.float32, first.squeeze().ndim
            if score > self._scores.get(name, ()):
                self._scores[name], self.calls[name] = score, copied((args, kwargs or {}))
        return func(*args, **(kwargs or {}))


def _run(op, sample):
    arguments = (sample.input, *sample.args)
    with torch.inference_mode():  # where the composites are seen whole
        op(*copied(arguments), **sample.kwargs)
    for result in tensors_in(op(*arguments, **sample.kwargs)):
        if result.requires_grad:
            result.backward(torch.ones_like(result), retain_graph=True)
    if op.inplace_variant:
        op.inplace_variant(*copied(arguments), **sample.kwargs)


def _run_others():
    """Operators that the first samples of the OpInfos do not reach."""
    aten, r = torch.ops.aten, torch.rand
    volume, bits, stats = r(1, 2, 3, 3, 3), torch.full((2, 2), 2, dtype=torch.int16), r(2) + 1
    for name in "__ilshift__", "__irshift__", "__lshift__", "__rshift__":
        getattr(aten, name)(bits.clone(), bits)
    for name in "_cummax_helper", "_cummin_helper":
        getattr(aten, name)(r(2, 3), r(2, 3), torch.zeros(2, 3, dtype=torch.int64), 0)
    for call in (
        lambda x: F.pad(x, [1] * 6, "reflect"),
        lambda x: F.pad(x, [1] * 6, "replicate"),
        lambda x: F.interpolate(x, scale_factor=2, mode="nearest"),
        lambda x: F.interpolate(x, scale_factor=2, mode="nearest-exact"),
        lambda x: F.unfold(x[0], 2),
    ):
        call(volume.clone().requires_grad_()).sum().backward()
    aten._add_relu(r(2, 3), r(2, 3))
    aten._aminmax(r(2, 3))
    aten._ctc_loss(r(4, 1, 3).log_softmax(2), torch.tensor([[1, 2]]), [4], [2])
    aten._embedding_bag_forward_only(r(4, 3), torch.tensor([0, 2]), torch.tensor([0]))
    aten._foreach_lerp([r(2, 3)], [r(2, 3)], 0.5)
    aten._index_put_impl_(r(2, 3), [torch.tensor([0])], r(1, 3))
    aten.adaptive_avg_pool3d_backward.grad_input(volume, volume, grad_input=volume.clone())
    aten.affine_grid_generator(r(1, 2, 3), [1, 1, 2, 2], False)
    aten.embedding_renorm_(r(4, 3), torch.tensor([0, 2]), 1.0, 2.0)
    aten.random_(r(2, 3), 0, 2)
    aten.searchsorted(torch.arange(3.0), stats)
    with torch.inference_mode():
        aten.affine_grid_generator_backward(r(1, 2, 2, 2), [1, 1, 2, 2], False)
        aten.fill_diagonal_(r(2, 2), 1)
        aten.inverse(r(2, 2) + torch.eye(2) * 2)
        aten.slogdet(r(2, 2))


def _written_calls():
    """Where the CPU has no kernel, or the samples have options that a chip refuses."""
    x, row, count = torch.rand(4, 2), torch.rand(2) + 1, torch.tensor([4], dtype=torch.int32)
    gathered = x, row[None], row[None], None, None, 0.1, 1e-5, torch.tensor([4.0])
    return {
        "native_group_norm.default": ((x, row, row, 4, 2, 1, 1, 1e-5), {}),
        "batch_norm_stats.default": ((x, 1e-5), {}),
        "batch_norm_backward_elemt.default": ((x, x, row, row, row, row, row, count), {}),
        "batch_norm_gather_stats_with_counts.default": (gathered, {}),
    }


@functools.cache
def aten_calls():
    """The arguments and keywords of one call for each name, such as "add.Tensor"."""
    from support.op_database import op_db

    recorder = _Recorder()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for op in op_db:
            for dtype in [each for each in SOURCE_DTYPES if op.supports_dtype(each, "cpu")][:1]:
                trains = op.supports_autograd and dtype == torch.float32
                samples = op.sample_inputs("cpu", dtype, requires_grad=trains)
                for sample in itertools.islice(samples, SAMPLES):
                    with recorder, contextlib.suppress(Exception):
                        _run(op, sample)
        with recorder:
            _run_others()
    return recorder.calls | _written_calls()
