"""torch's module and optimizer databases, on npu against the CPU."""

import copy

import pytest
import torch
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.common_optimizers import optim_db

from support import tensors_in

from .twins import (
    assert_same_metadata,
    assert_same_values,
    cpu_twin,
    draws_random_numbers,
    gradients,
)

pytestmark = pytest.mark.filterwarnings("ignore")

CASES = {
    "module": {
        f"{info.name}-{'train' if training else 'eval'}": (info, training)
        for info in module_db
        for training in (True, False)
    },
    "optimizer": {
        f"{info.name}-{kind}": (info, kind)
        for info in optim_db
        for kind in ("single", *info.supported_impls)
        if kind != "differentiable"
    },
}


def test_module(case, some):
    info, training = case

    def run(module, args, kwargs):
        outputs = module(*args, **kwargs)
        grads = gradients(outputs, (args, kwargs, list(module.parameters())))
        return outputs, grads, list(module.buffers())

    samples = info.module_inputs_func(
        info, device="npu", dtype=torch.float32, requires_grad=True, training=training
    )
    for sample in some(samples):
        made = sample.constructor_input
        on_npu = info.module_cls(*made.args, **made.kwargs).npu().float().train(training)
        inputs = (sample.forward_input.args, sample.forward_input.kwargs)
        if torch.nn.modules.lazy.LazyModuleMixin in type(on_npu).__mro__:
            on_npu(*inputs[0], **inputs[1])  # so that both twins have the same weights
        on_cpu, twin = copy.deepcopy(on_npu).cpu(), cpu_twin(inputs)

        actual, expected = run(on_npu, *inputs), run(on_cpu, *twin)
        assert all(t.is_npu for t in tensors_in(actual[1:]))
        try:
            # Recurrent layers add their terms in another order than oneDNN does.
            assert_same_values(actual, expected, rtol=1e-4, atol=1e-5)
        except AssertionError:
            if not draws_random_numbers(lambda: run(on_cpu, *twin)):  # noqa: B023
                raise
            assert_same_metadata(actual, expected)


def test_optimizer(case, some):
    info, kind = case

    def train(device, options):
        generator = torch.Generator().manual_seed(0)
        parameters = [
            torch.randn(shape, generator=generator).to(device).requires_grad_()
            for shape in ((4, 3), (2, 5))
        ]
        optimizer = info.optim_cls(parameters, **copy.deepcopy(options))

        def closure():
            optimizer.zero_grad()
            loss = sum((p - 1).square().sum() for p in parameters)
            loss.backward()
            if info.only_supports_sparse_grads:
                for p in parameters:
                    p.grad = p.grad.to_sparse()
            return loss

        for _ in range(4):
            optimizer.step(closure)
        return parameters

    flags = {name: name == kind for name in ("foreach", "fused") if name in info.supported_impls}
    for sample in some(info.optim_inputs_func(device="cpu")):
        options = sample.kwargs | flags
        try:
            expected = train("cpu", options)
        except (RuntimeError, ValueError) as error:  # such as a tensor lr with foreach
            with pytest.raises(type(error)):
                train("npu", options)
        else:
            assert_same_values(train("npu", options), expected)
