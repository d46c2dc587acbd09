"""Shapes for ATen's fused GRU cell, which accelerators use and torch could not otherwise trace."""

import torch
from torch import Tensor

from .._compat import private
from .._compat.meta import refuse_meta_beside_npu

_library = torch.library.Library("aten", "IMPL")


def _gru_cell_meta(
    input_gates: Tensor, hidden_gates: Tensor, state: Tensor, *biases: Tensor | None
) -> tuple[Tensor, Tensor]:
    refuse_meta_beside_npu("aten::_thnn_fused_gru_cell", input_gates, hidden_gates, state, biases)
    batch, hidden = state.shape
    return state.new_empty(batch, hidden), state.new_empty(batch, 5 * hidden)


def _gru_cell_backward_meta(
    grad: Tensor, workspace: Tensor, has_bias: bool
) -> tuple[Tensor | None, ...]:
    refuse_meta_beside_npu("aten::_thnn_fused_gru_cell_backward", grad, workspace)
    batch, hidden = grad.shape
    gates = [grad.new_empty(batch, 3 * hidden) for _ in range(2)]
    biases = [grad.new_empty(3 * hidden) if has_bias else None for _ in range(2)]
    return *gates, grad.new_empty(batch, hidden), *biases


for _operator, _kernel in (
    (torch.ops.aten._thnn_fused_gru_cell.default, _gru_cell_meta),
    (torch.ops.aten._thnn_fused_gru_cell_backward.default, _gru_cell_backward_meta),
):
    if not private.has_kernel(_operator, "Meta"):
        _library.impl(_operator, _kernel, "Meta")
