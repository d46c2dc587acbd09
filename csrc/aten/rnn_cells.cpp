// The pointwise half of LSTM and GRU steps, which torch leaves to each accelerator.
// The gates arrive multiplied by their weights; the workspace carries what backward needs.

#include <ATen/ops/cat.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/zeros_like.h>
#include <torch/library.h>
#include <torchnpu_sim/launch.h>
#include <torchnpu_sim/registration.h>

#include "aten/optional_tensor.h"

namespace torchnpu_sim {
namespace {

using at::Tensor;

/// Checks that `tensor` holds `count` matrices of the state's shape side by side.
void check_gates(const Tensor& tensor, const Tensor& state, std::int64_t count) {
  TORCH_CHECK(
      state.dim() == 2 && tensor.sizes() == at::IntArrayRef({state.size(0), count * state.size(1)}),
      "Expected a (batch, hidden) state and (batch, ",
      count,
      " * hidden) gates, but got ",
      state.sizes(),
      " and ",
      tensor.sizes());
}

Tensor biased(Launch& launch, const Tensor& gates, const OptionalTensor& bias) {
  return is_given(bias) ? launch.input(gates).add(launch.input(*bias)) : launch.input(gates);
}

std::tuple<Tensor, Tensor, Tensor> lstm_cell(
    const Tensor& input_gates,
    const Tensor& hidden_gates,
    const Tensor& cx,
    const OptionalTensor& input_bias,
    const OptionalTensor& hidden_bias) {
  check_gates(input_gates, cx, 4);
  check_gates(hidden_gates, cx, 4);
  Launch launch("aten::_thnn_fused_lstm_cell", cx.device());
  Tensor workspace =
      biased(launch, input_gates, input_bias).add(biased(launch, hidden_gates, hidden_bias));
  std::vector<Tensor> gates = workspace.unsafe_chunk(4, 1); // input, forget, cell, output
  Tensor cy =
      gates[1].sigmoid_().mul(launch.input(cx)).add_(gates[0].sigmoid_().mul(gates[2].tanh_()));
  Tensor hy = gates[3].sigmoid_().mul(cy.tanh());
  gates.clear();
  return {
      launch.adopt(std::move(hy)), launch.adopt(std::move(cy)), launch.adopt(std::move(workspace))};
}

std::tuple<Tensor, Tensor, Tensor> lstm_cell_backward(
    const OptionalTensor& grad_hy,
    const OptionalTensor& grad_cy,
    const Tensor& cx,
    const Tensor& cy,
    const Tensor& workspace,
    bool has_bias) {
  if (!is_given(grad_hy) && !is_given(grad_cy)) {
    return {};
  }
  check_gates(workspace, cx, 4);
  Launch launch("aten::_thnn_fused_lstm_cell_backward", cx.device());
  const std::vector<Tensor> gates = launch.input(workspace).unsafe_chunk(4, 1);
  const Tensor squashed = launch.input(cy).tanh();
  const Tensor grad_h = is_given(grad_hy) ? launch.input(*grad_hy) : at::zeros_like(squashed);
  const Tensor grad_c = at::tanh_backward(grad_h.mul(gates[3]), squashed);
  if (is_given(grad_cy)) {
    grad_c.add_(launch.input(*grad_cy));
  }
  Tensor grad_gates = at::cat(
      {at::sigmoid_backward(grad_c.mul(gates[2]), gates[0]),
       at::sigmoid_backward(grad_c.mul(launch.input(cx)), gates[1]),
       at::tanh_backward(grad_c.mul(gates[0]), gates[2]),
       at::sigmoid_backward(grad_h.mul(squashed), gates[3])},
      1);
  const Tensor grad_bias = has_bias ? launch.adopt(grad_gates.sum(0)) : Tensor();
  return {launch.adopt(std::move(grad_gates)), launch.adopt(grad_c.mul(gates[1])), grad_bias};
}

std::tuple<Tensor, Tensor> gru_cell(
    const Tensor& input_gates,
    const Tensor& hidden_gates,
    const Tensor& hx,
    const OptionalTensor& input_bias,
    const OptionalTensor& hidden_bias) {
  check_gates(input_gates, hx, 3);
  check_gates(hidden_gates, hx, 3);
  Launch launch("aten::_thnn_fused_gru_cell", hx.device());
  const std::vector<Tensor> x = biased(launch, input_gates, input_bias).unsafe_chunk(3, 1);
  const std::vector<Tensor> h = biased(launch, hidden_gates, hidden_bias).unsafe_chunk(3, 1);
  const Tensor state = launch.input(hx);
  const Tensor reset = x[0].add(h[0]).sigmoid_();
  const Tensor update = x[1].add(h[1]).sigmoid_();
  const Tensor fresh = x[2].add(h[2].mul(reset)).tanh_();
  return {
      launch.adopt(state.sub(fresh).mul_(update).add_(fresh)),
      launch.adopt(at::cat({reset, update, fresh, state, h[2]}, 1))};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> gru_cell_backward(
    const Tensor& grad_hy, const Tensor& workspace, bool has_bias) {
  check_gates(workspace, grad_hy, 5);
  Launch launch("aten::_thnn_fused_gru_cell_backward", grad_hy.device());
  const std::vector<Tensor> saved = launch.input(workspace).unsafe_chunk(5, 1);
  const auto& [reset, update, fresh, state, hidden_fresh] =
      std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
  const Tensor grad = launch.input(grad_hy);
  Tensor grad_state = grad.mul(update);
  const Tensor grad_fresh = at::tanh_backward(grad.sub(grad_state), fresh);
  const Tensor grad_update = at::sigmoid_backward(grad.mul(state.sub(fresh)), update);
  const Tensor grad_reset = at::sigmoid_backward(grad_fresh.mul(hidden_fresh), reset);
  Tensor grad_input = at::cat({grad_reset, grad_update, grad_fresh}, 1);
  Tensor grad_hidden = at::cat({grad_reset, grad_update, grad_fresh.mul(reset)}, 1);
  const Tensor grad_input_bias = has_bias ? launch.adopt(grad_input.sum(0)) : Tensor();
  const Tensor grad_hidden_bias = has_bias ? launch.adopt(grad_hidden.sum(0)) : Tensor();
  return {
      launch.adopt(std::move(grad_input)),
      launch.adopt(std::move(grad_hidden)),
      launch.adopt(std::move(grad_state)),
      grad_input_bias,
      grad_hidden_bias};
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_thnn_fused_lstm_cell", launched(TORCH_FN(lstm_cell)));
  m.impl("_thnn_fused_lstm_cell_backward_impl", launched(TORCH_FN(lstm_cell_backward)));
  m.impl("_thnn_fused_gru_cell", launched(TORCH_FN(gru_cell)));
  m.impl("_thnn_fused_gru_cell_backward", launched(TORCH_FN(gru_cell_backward)));
}

} // namespace
} // namespace torchnpu_sim
