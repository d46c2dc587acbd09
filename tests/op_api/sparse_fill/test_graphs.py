"""sparse_fill_empty_rows under autograd, torch.export and torch.compile."""

import io

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

from support import without_chip_rules
from torchnpu_sim import SparseFillEmptyRowsResult, sparse_fill_empty_rows

BACKWARD = torch.ops.npu._sparse_fill_empty_rows_backward.default


def on_npu(*operands, dtype=None):
    return tuple(torch.tensor(operand, dtype=dtype, device="npu") for operand in operands)


def leaves(*operands, dtype=torch.float32):
    return tuple(tensor.requires_grad_() for tensor in on_npu(*operands, dtype=dtype))


class Fill(torch.nn.Module):
    def forward(self, indices, values, dense_shape, default_value):
        return sparse_fill_empty_rows(indices, values, dense_shape, default_value)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("rows", [[3, 0, 3], [0, 2], [0, 1, 2, 3], []])
def test_gradcheck(rows, dtype):
    indices = torch.tensor(rows, dtype=torch.int64, device="npu")[:, None]

    def fill(values, default):
        return sparse_fill_empty_rows(indices, values, [4], default).y_values

    operands = leaves(rows, 0.5, dtype=dtype)
    # The checks themselves take abs() of complex128, which a chip refuses.
    assert without_chip_rules(torch.autograd.gradcheck)(fill, operands)
    assert without_chip_rules(torch.autograd.gradgradcheck)(fill, operands)


def test_the_gradient_of_a_default_on_the_cpu_does_not_saturate_in_float16():
    (indices,), (values,) = on_npu([[7]]), leaves([1.0], dtype=torch.float16)
    default = torch.tensor(0.0, dtype=torch.float16, requires_grad=True)
    sparse_fill_empty_rows(indices, values, [4097], default).y_values.sum().backward()
    assert (values.grad.tolist(), default.grad.item()) == ([1], 4096)


@pytest.mark.parametrize("position", [-1, 3])
def test_the_gradient_refuses_a_damaged_map(position):
    with pytest.raises(RuntimeError, match=rf"map\[1\] = {position} is not in \[0, 3\)"):
        BACKWARD(*on_npu([0, position], [1.0, 2.0, 3.0]))


def test_forward_mode_is_refused_rather_than_zero():
    indices, values = on_npu([[1]], [1.0])
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda v: sparse_fill_empty_rows(indices, v, [2], 0), (values,), (values,))


def test_opcheck():
    indices, shape, positions = on_npu([[2, 3], [0, 1]], [3, 4], [2, 0])
    values, default, gradient = leaves([1.0, 2.0], 5.0, [1.0, 2.0, 3.0])
    forward = torch.ops.npu.sparse_fill_empty_rows.default
    # With gradients, torch's test_autograd_registration refuses any PrivateUse1 device, and its
    # test_aot_dispatch_dynamic an int64 first output. The compiled test below covers the latter.
    for op, operands, with_gradients in [
        (forward, (indices, values, shape, default), ("test_schema", "test_faketensor")),
        (BACKWARD, (positions, gradient), ("test_schema", "test_aot_dispatch_dynamic")),
    ]:
        torch.library.opcheck(op, tuple(operand.detach() for operand in operands))
        torch.library.opcheck(op, operands, test_utils=with_gradients)
        assert op.has_kernel_for_dispatch_key(torch.DispatchKey.Autograd)


@pytest.mark.parametrize("strict", [False, True])
def test_the_sample_is_exported_once_and_runs_on_other_inputs(strict):
    def operands(indices, values, shape, default):
        indices, shape = on_npu(indices, shape, dtype=torch.int64)
        values, default = on_npu(values, default, dtype=torch.int32)
        return indices.reshape(-1, 2).clone(), values, shape, default

    sample = operands([[0, 1], [2, 3]], [10, 20], [3, 4], 1)
    entries = {0: torch.export.Dim("entries", min=0)}
    program = torch.export.export(
        Fill(), sample, dynamic_shapes=(entries, entries, None, None), strict=strict
    )
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    graph = torch.export.load(file).module()

    result = graph(*sample)
    assert isinstance(result, SparseFillEmptyRowsResult)
    assert [tensor.tolist() for tensor in result] == [
        [[0, 1], [1, 0], [2, 3]],
        [10, 1, 20],
        [False, True, False],
        [0, 2],
    ]
    for other, y_values in [
        (([[4, 0], [1, 2], [4, 1]], [7, 8, 9], [5, 3], -1), [-1, 8, -1, -1, 7, 9]),
        (([[0, 0]] * 3, [1, 2, 3], [2, 1], 9), [1, 2, 3, 9]),  # more than CANN's bound
        (([[0, 0]], [1], [1, 1], 9), [1]),
        (([], [], [2, 0], 9), [9, 9]),
        (([], [], [0, 3], 9), []),
    ]:
        assert graph(*operands(*other)).y_values.tolist() == y_values
    with pytest.raises(RuntimeError, match=r"indices\[0, 0\] = 3 "):
        graph(*operands([[3, 0]], [1], [3, 4], 0))


def test_a_graph_knows_the_true_bound():
    class Bounded(torch.nn.Module):
        def forward(self, indices, values):
            result = sparse_fill_empty_rows(indices, values, [3, 1], 0)
            # Tracing fails at a branch that it cannot decide.
            if len(result.empty_row_indicator) == 3 and 3 <= result.y_values.shape[0] <= 4 + 3:
                return result.y_values
            return None

    operands = on_npu([[0, 0]] * 4, [1, 2, 3, 4])
    graph = torch.export.export(Bounded(), operands).module()
    assert graph(*operands).tolist() == [1, 2, 3, 4, 0, 0]


def test_dense_shape_may_hold_symbolic_sizes():
    class LikeBatch(torch.nn.Module):
        def forward(self, indices, values, batch):
            return sparse_fill_empty_rows(indices, values, batch.shape, 0.5).y_values

    operands = on_npu([[1], [0]], [1.0, 2.0])
    program = torch.export.export(
        LikeBatch(),
        (*operands, torch.ones(3)),
        dynamic_shapes=(None, None, {0: torch.export.Dim("rows")}),
    )
    assert program.module()(*operands, torch.ones(5)).tolist() == [2, 1, 0.5, 0.5, 0.5]
    assert program.module()(*on_npu([[0], [0]], [1.0, 2.0]), torch.ones(1)).tolist() == [1, 2]


def test_one_compiled_graph_trains_on_any_sizes():
    backend = CompileCounterWithBackend("aot_eager")

    @torch.compile(backend=backend, fullgraph=True, dynamic=True)
    def loss(indices, values, rows, default):
        return sparse_fill_empty_rows(indices, values, [rows, 4], default).y_values.square().sum()

    for count, rows in [(3, 7), (5, 6)]:
        (indices,) = on_npu([[row, 0] for row in range(count)])
        values, default = leaves([2.0] * count, 3.0)
        total = loss(indices, values, rows, default)
        total.backward()
        assert (total.item(), values.grad.tolist()) == (4 * count + 9 * (rows - count), [4] * count)
        assert default.grad.item() == 6 * (rows - count)
    assert backend.frame_count == 1
