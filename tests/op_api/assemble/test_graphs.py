"""assemble under autograd, export and compile."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.export import Dim, export

from torchnpu_sim import assemble

npu = torch.ops.npu


def rand(*shape, grad=False, dtype=torch.float32):
    return torch.rand(shape, dtype=dtype).npu().requires_grad_(grad)


def test_overwritten_parts_get_zero():
    old, first, second = rand(6, grad=True), rand(3, grad=True), rand(2, grad=True)
    out = old.clone()
    assemble([(first, [1]), (second, [3])], out)
    out.backward(torch.arange(1.0, 7.0, device="npu"))
    assert old.grad.tolist() == [1, 0, 0, 0, 0, 6]
    assert first.grad.tolist() == [2, 3, 0]
    assert second.grad.tolist() == [4, 5]


def overlapping(old, a, b):
    out = old.clone()
    assemble([(a, [0, 0]), (b.T, [1, 1]), (a, [1, 0])], out)
    return out


def into_a_view(old, a, b):
    out = old.clone()
    assemble([(a, [0, 1]), (b[:1], [2, 0])], out[:, 1:].T, parallel=True)
    return out


def from_itself(old, a, b):
    out = old.clone()
    assemble([(out[:2, :2], [1, 1]), (a * b, [0, 2])], out)
    return out


def into_fresh_memory(old, a, b):
    out = old.new_zeros(old.shape)
    assemble(a, [0, 0], out)
    assemble(b, [1, 1], out)
    return out


def functional(old, a, b):
    return npu.assemble(old, [a, b], [0, 0, 1, 1])


PROGRAMS = [overlapping, into_a_view, from_itself, into_fresh_memory, functional]


@pytest.mark.parametrize("program", PROGRAMS)
def test_gradcheck(program):
    inputs = [rand(*shape, grad=True, dtype=torch.float64) for shape in [(3, 4), (2, 2), (2, 2)]]
    assert torch.autograd.gradcheck(program, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(program, inputs, check_fwd_over_rev=True)


@pytest.mark.parametrize("program", PROGRAMS)
def test_compiled_values_and_gradients(program):
    inputs = [rand(*shape, grad=True) for shape in [(3, 4), (2, 2), (2, 2)]]
    weights = rand(3, 4)
    results = []
    for run in (program, torch.compile(program, backend="aot_eager", fullgraph=True)):
        out = run(*inputs)
        results.append([out, *torch.autograd.grad(out, inputs, weights, materialize_grads=True)])
    torch.testing.assert_close(*results)


def tangent_by_transform(program, primals, tangents):
    return torch.func.jvp(program, primals, tangents)[1]


def tangent_by_duals(program, primals, tangents):
    with forward_ad.dual_level():
        duals = [forward_ad.make_dual(*pair) for pair in zip(primals, tangents, strict=True)]
        return forward_ad.unpack_dual(program(*duals)).tangent


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("tangent", [tangent_by_transform, tangent_by_duals])
@pytest.mark.parametrize("program", [overlapping, functional])
def test_the_tangent_of_a_linear_program_is_the_program_on_tangents(program, tangent, compiled):
    primals, tangents = ((rand(3, 4), rand(2, 2), rand(2, 2)) for _ in range(2))
    if compiled:
        torch.compiler.reset()
        tangent = torch.compile(tangent, backend="aot_eager")
    assert torch.equal(tangent(program, primals, tangents), program(*tangents))


def test_an_inference_tensor_is_refused_before_a_differentiated_write():
    with torch.inference_mode():
        out = torch.zeros(2, device="npu")
    with forward_ad.dual_level():
        for source in (rand(1, grad=True), forward_ad.make_dual(rand(1), rand(1))):
            with pytest.raises(RuntimeError, match="inference tensor"):
                assemble(source, [0], out)
    assert out.tolist() == [0, 0]


def test_a_scalar_has_a_gradient():
    old, new = rand(grad=True), rand(grad=True)
    npu.assemble(old, [new], []).backward()
    assert (old.grad.item(), new.grad.item()) == (0, 1)


def test_what_autograd_cannot_track_is_refused_before_the_write():
    leaf, plain = torch.zeros(4, device="npu", requires_grad=True), torch.zeros(4, device="npu")
    for out in (leaf, leaf[1:]):
        with pytest.raises(RuntimeError, match="leaf"):
            assemble(rand(2), [0], out)
    with pytest.raises(RuntimeError, match="cannot track"):
        assemble(rand(2, grad=True), [0], plain.chunk(2)[0])
    assert leaf.tolist() == plain.tolist() == [0] * 4
    with torch.no_grad():
        assemble(torch.ones(2, device="npu"), [0], leaf)
    assert leaf.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("write", [assemble, lambda x, at, out: npu.assemble_(out, [x], at)])
def test_a_saved_tensor_knows_that_it_was_written(write):
    out = rand(4)
    product = rand(4, grad=True) * out
    write(rand(2), [0], out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


@pytest.mark.parametrize("grad", [False, True])
def test_opcheck(grad):
    # Given gradients, test_autograd_registration refuses every PrivateUse1 device.
    checks = ["test_schema", "test_faketensor", "test_aot_dispatch_dynamic"]
    options = {"test_utils": checks} if grad else {}
    tiles = [rand(2, 2, grad=grad), rand(3, 1, grad=grad)]
    for op, arguments in [
        (npu.assemble, (rand(5, 4, grad=grad).T, tiles, [0, 0, 1, 1])),
        (npu.assemble_, (rand(4, 5), tiles, [0, 0, 1, 3], True)),
        (npu._assemble_backward, (rand(4, 5, grad=grad), 2, [2, 2, 3, 1], [0, 0, 1, 1])),
    ]:
        torch.library.opcheck(op.default, arguments, **options)


class TwoWrites(torch.nn.Module):
    def forward(self, tile, out, row):
        assemble(tile, [row, 0], out)
        assemble([(tile * 2, [row + 1, 1]), (tile[:1], [0, 3])], out, parallel=True)
        return out + 1


def check_two_writes(run, height, row):
    tile, out = rand(height, 2), rand(12, 5)
    expected, source = out.cpu(), tile.cpu()
    expected[row : row + height, :2] = source
    expected[row + 1 : row + 1 + height, 1:3] = source * 2
    expected[:1, 3:] = source[:1]
    assert torch.equal(run(tile, out, row).cpu(), expected + 1)
    assert torch.equal(out.cpu(), expected)


@pytest.mark.parametrize("strict", [False, True])
def test_one_exported_chain_serves_many_offsets(strict):
    program = export(
        TwoWrites(),
        (rand(3, 2), rand(12, 5), 4),
        dynamic_shapes=({0: Dim("height", max=8)}, None, Dim.DYNAMIC),
        strict=strict,
    )
    functional = program.run_decompositions()
    first, second = functional.graph.find_nodes(op="call_function", target=npu.assemble.default)
    assert first.args[0].name == "out"
    assert second.args[0] is first
    nodes = [
        n.normalized_arguments(None, normalize_to_only_use_kwargs=True) for n in (first, second)
    ]
    assert [node.kwargs["parallel"] for node in nodes] == [False, True]
    for run in (program.module(), functional.module()):
        for height, row in [(3, 4), (2, 0), (5, 1), (2, 9)]:
            check_two_writes(run, height, row)
        with pytest.raises(RuntimeError, match="runs past the end"):
            run(rand(3, 2), rand(12, 5), 10)


def test_one_compiled_graph_serves_many_offsets():
    counter = CompileCounterWithBackend("aot_eager")
    run = torch.compile(TwoWrites(), backend=counter, dynamic=True, fullgraph=True)
    for height, row in [(3, 4), (3, 0), (4, 1), (6, 5), (3, 8)]:
        check_two_writes(run, height, row)
    with pytest.raises(RuntimeError, match="negative offset"):
        run(rand(3, 2), rand(12, 5), -1)
    assert counter.frame_count == 1


def test_an_offset_may_come_from_data():
    class AtPosition(torch.nn.Module):
        def forward(self, tile, position):
            out = tile.new_zeros(5)
            assemble(tile, [position.item()], out)
            return out

    tile = torch.ones(2, device="npu")
    run = export(AtPosition(), (tile, torch.tensor(0))).run_decompositions().module()
    assert run(tile, torch.tensor(3)).tolist() == [0, 0, 0, 1, 1]


def test_functionalize():
    inputs = rand(3, 4), rand(2, 2), rand(2, 2)
    torch.testing.assert_close(torch.func.functionalize(into_a_view)(*inputs), into_a_view(*inputs))


@pytest.mark.parametrize(
    ("shape", "dtype", "offset", "message"),
    [
        ((2, 2), torch.float32, 0, "rank"),
        ((2,), torch.float16, 0, "dtype"),
        ((0,), torch.float32, 0, "empty"),
        ((2,), torch.float32, -1, "not inside"),
        ((2,), torch.float32, 3, "not inside"),
    ],
)
def test_tracing_finds_static_mistakes(shape, dtype, offset, message):
    with torch._subclasses.FakeTensorMode():
        tile, out = torch.empty(shape, dtype=dtype, device="npu"), torch.empty(4, device="npu")
        with pytest.raises(RuntimeError, match=message):
            assemble(tile, [offset], out)
