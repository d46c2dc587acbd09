"""EXEC_NPU_CMD, the table behind it, and the kernels that `gen_opapi` entries get."""

import pytest
import torch

from support import isolated
from support.graphs import captured
from torchnpu_sim import register_aclnn
from torchnpu_sim.testing import assert_parity

ops = torch.ops.npu


def add(self, other, alpha, out):
    return torch.add(self, other, alpha=alpha, out=out)


def load(library):
    torch.ops.load_library(library)
    register_aclnn("aclnnAdd", mutates_args=["out"])(add)


@isolated()
def test_a_missing_entry_shows_how_to_add_it(library):
    torch.ops.load_library(library)
    x = torch.ones(3, device="npu")
    with pytest.raises(NotImplementedError) as caught:
        ops.axpy(x, x, 0.5)
    description, advice, _, macro = str(caught.value).split("\n\n")
    assert description.startswith("aclnnAdd(Tensor, Tensor, float, Tensor) is not registered")
    assert "TORCHNPU_SIM_REGISTER_ACLNN(aclnnAdd, " in macro
    exec("import torchnpu_sim\nif True:\n" + advice.replace("...", "arg1 + arg2 * arg3"))
    assert ops.axpy(x, x, 0.5).tolist() == [1.5] * 3


@isolated()
def test_generated_kernels_agree_with_torch(library):
    load(library)

    @register_aclnn("aclnnMaxDim", mutates_args=["values", "indices"])
    def largest(self, dim, keepdim, values, indices):
        assert dim >= 0
        torch.max(self, dim, keepdim, out=(values, indices))

    x, y = torch.randn(4, 1, 3).half(), torch.randn(3, 5).t()
    assert_parity(ops.axpy, x, y, 2, reference=lambda x, y, a: x + a * y)
    assert_parity(ops.axpy, y[:0], y[0], reference=torch.add)
    assert_parity(ops.axpy_, y, y[:1].clone(), reference=torch.Tensor.add_)
    for keepdim in (False, True):
        assert_parity(ops.largest, y, -1, keepdim, reference=lambda *a: tuple(torch.max(*a)))

    out = torch.empty(0, device="npu:1")
    assert ops.axpy(x.to("npu:1"), y.to("npu:1"), out=out) is out
    torch.testing.assert_close(out.cpu(), x + y)
    with pytest.raises(RuntimeError, match=r"an output of Float .* one of Int"):
        ops.axpy(out, out, out=out.int())
    with pytest.raises(RuntimeError, match="refer to a single memory location"):
        ops.axpy(out[:2], out[:2], out=out[1:3])


@isolated()
def test_a_handwritten_kernel_wins_over_its_gen_opapi(library):
    load(library)
    assert ops.handwritten(torch.ones(1, device="npu")).item() == 8


@isolated()
def test_scalars_of_the_cpu(library):
    load(library)
    x = torch.ones(2, device="npu")
    assert ops.axpy(x, torch.tensor(2.0)).tolist() == [3, 3]
    register_aclnn("aclnnInplaceMul", mutates_args=["x"])(lambda x, tensor: x.mul_(tensor))
    assert ops.times_(x, x + 1).tolist() == [2, 2]
    with pytest.raises(TypeError, match=r"aclnnInplaceMuls\(Tensor, float\).*argument 2 as long"):
        ops.times_(x, torch.tensor(2.5))  # to kernels.cpp's entry
    register_aclnn("aclnnInplaceMuls", mutates_args=["x"])(lambda x, number: x.fill_(number))
    assert ops.times_(x, torch.tensor(2.5)).tolist() == [2.5, 2.5]


@isolated()
def test_every_kind_of_argument_arrives(library):
    load(library)
    x, y = torch.zeros(1, device="npu"), torch.arange(2, device="npu")
    ops.pass_everything(x, [y, y], "C++")
    assert x.item() == 2 + 10 + 100 + 0.5 + 1000 + 0.25
    seen = []

    @register_aclnn("aclnnEverything", mutates_args=[])
    def record(a, b, c, d, e, f, g, h, i, j, k, m):
        seen.extend([a, b, c, d, e, f, g, h, i, j, k, m, torch.zeros(1).device])

    with torch.device("npu"):
        ops.pass_everything(x, [y], "Python")
    expected = [x.cpu(), [y.cpu()], None, 10, 100, 0.5, True, [7, 1000], [False, True], 0.25]
    assert repr(seen) == repr([*expected, torch.half, "text", torch.device("cpu")])


@isolated()
def test_do_compatibility_falls_back_until_there_is_an_entry(library):
    load(library)
    x = torch.zeros(1, device="npu")
    assert ops.compatible(x).item() == 1
    register_aclnn("aclnnNewer", mutates_args=["out"])(lambda x, out: out.fill_(2))
    assert ops.compatible(x).item() == 2


@isolated()
def test_a_formula_may_use_autograd(library):
    load(library)

    @register_aclnn("aclnnNewer", mutates_args=["out"])
    def gradient_of_square(x, out):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            out.copy_(*torch.autograd.grad(x.square().sum(), x))

    assert ops.compatible(torch.arange(3.0, device="npu")).tolist() == [0, 2, 4]


@isolated()
def test_mistakes_in_a_formula(library):
    load(library)
    x = torch.ones(4, device="npu")
    for formula, error, message in [
        (lambda a, b, alpha, out: a + b, RuntimeError, "aclnnAdd: .* returned a new tensor"),
        (lambda a, b, alpha, out: out.copy_(a.add_(b)), RuntimeError, "wrote 'a', which is not"),
        (lambda a, b, alpha, out: out.resize_(2), RuntimeError, r"'out' from \[4\] to \[2\]"),
        (lambda a, b, alpha, out: out.resize_(2**20), RuntimeError, "not resizable"),
        (lambda a, b, out: None, TypeError, "has 4 arguments, but the registered function takes 3"),
        (lambda a, b, alpha, out: 1 / 0, ZeroDivisionError, "division"),
    ]:
        register_aclnn("aclnnAdd", mutates_args=["out"])(formula)
        with pytest.raises(error, match=message):
            ops.axpy(x, x)
    register_aclnn("aclnnAdd", mutates_args=["out"])(add)
    with torch.inference_mode():
        assert ops.axpy(x * 0, x * 0 + 1).tolist() == [1] * 4


def test_mistakes_in_a_registration():
    with pytest.raises(ValueError, match="name of an aclnn function"):
        register_aclnn(add, mutates_args=[])
    with pytest.raises(TypeError, match=r"write \['out'\]"):
        register_aclnn("aclnnAdd", mutates_args="out")
    with pytest.raises(ValueError, match=r"has 'result', but .* self, other, alpha, out"):
        register_aclnn("aclnnAdd", mutates_args=["result"])(add)
    with pytest.raises(TypeError, match=r"cannot have '\*args'"):
        register_aclnn("aclnnAdd", mutates_args=[])(lambda *args: None)


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_the_sanitizer_sees_what_a_formula_reads_and_writes(library):
    load(library)
    x = torch.ones(4, device="npu")
    torch.npu.synchronize()
    result = ops.axpy(x, x)
    with torch.npu.stream(torch.npu.Stream()):
        x.sum()
        for race in (result.sum, x.zero_):
            with pytest.raises(RuntimeError, match="aclnnAdd"):
                race()


@isolated()
def test_the_profiler_sees_a_formula_as_one_kernel(library):
    load(library)
    x = torch.ones(4, device="npu")
    with torch.profiler.profile() as profile:
        ops.axpy(x, x)
    events = profile.events()
    assert [each.name for each in events if each.device_type.name != "CPU"] == ["aclnnAdd"]
    assert "aten::add" not in [each.name for each in events]


@isolated()
def test_a_graph_replays_aclnn_functions(library):
    load(library)
    x, y = torch.zeros(1, device="npu"), torch.arange(2, device="npu")
    graph, total = captured(lambda: (ops.pass_everything(x, [y], "C++"), ops.axpy(x, x, 2))[1])
    assert x.item() == 0
    graph.replay()
    assert total.item() == 3 * (1 + 10 + 100 + 0.5 + 1000 + 0.25)
