"""Valid calls of ATen's overloads, recorded while torch's OpInfo samples run on the CPU."""

import contextlib
import functools
import itertools
import warnings

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

SAMPLES = 8  # of each OpInfo
# An OpInfo runs in the first that it supports. None is int64, which would look like an index.
SOURCE_DTYPES = (torch.float32, torch.int16, torch.complex64, torch.bool)


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def copied(tree, convert=torch.clone):
    return tree_map_only(torch.Tensor, lambda tensor: convert(tensor.detach()), tree)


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


@functools.cache
def aten_calls():
    """The arguments and keywords of one call for each name, such as "add.Tensor"."""
    from torch.testing._internal.common_methods_invocations import op_db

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
    return recorder.calls
