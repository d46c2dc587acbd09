# What the simulator must know about an ATen operator, and cannot read from its schema.
#
# A bare name stands for every overload, and `name.default` for one. Where a name has a list, the
# trait is of those arguments. Each trait is a member of Trait in csrc/rules/operator_facts.h.

# --- Routes: see docs/internals/architecture.md

# As with views, torch's kernel touches values only through other operators, so it takes npu tensors
# as they are. It may keep metadata on the CPU, or move between devices.
metadata_only: [
  _coalesced_, _dimI, _dimV, _fused_sdp_choice, _nested_tensor_storage_offsets,
  _nested_tensor_strides, _nnz, _pack_padded_sequence, _pin_memory, _sparse_coo_tensor_with_dims,
  _sparse_coo_tensor_with_dims_and_tensors, _to_copy, copy_, copy_sparse_to_sparse_, dense_dim,
  empty, empty_like, is_coalesced, is_pinned, is_same_size, new_empty_strided, resize_,
  resize_as_sparse_, sparse_dim, sparse_resize_, sparse_resize_and_clear_,
]
metadata_only_if_nested: [clone]

# Composites that read their operands' memory themselves, or call a CPU kernel directly, and so must
# run on aliases. tests/launch/test_device_addresses.py sweeps ATen for them.
reads_memory: [
  _batch_norm_no_update.default, _grid_sampler_2d_cpu_fallback.default,
  _grid_sampler_2d_cpu_fallback_backward, _rowwise_prune, _saturate_weight_to_fp16,
  _sobol_engine_draw, _sobol_engine_ff_, _sobol_engine_initialize_state_, _sobol_engine_scramble_,
  choose_qparams_optimized, conj_physical_,
  fbgemm_linear_fp16_weight, fbgemm_linear_fp16_weight_fp32_activation, fbgemm_linear_int8_weight,
  fbgemm_linear_int8_weight_fp32_activation, fbgemm_linear_quantize_weight,
  fbgemm_pack_gemm_matrix_fp16, fbgemm_pack_quantized_matrix, kaiser_window.beta,
  kaiser_window.default, kaiser_window.periodic, mkldnn_convolution.default, mode.values,
  range.out_,
]

# --- Operands

# Besides 0-d tensors, the operands that CUDA too takes from the CPU.
may_be_on_cpu:
  _ctc_loss: [input_lengths, target_lengths]
  _ctc_loss_backward: [input_lengths, target_lengths]
  _foreach_addcdiv: [scalars]
  _foreach_addcdiv_: [scalars]
  _foreach_addcmul: [scalars]
  _foreach_addcmul_: [scalars]
  _fused_adagrad_: [lr]
  _fused_adam_: [lr]
  _fused_adamw_: [lr]
  _fused_sgd_: [lr]
  _index_put_impl_: [indices]
  _nested_from_padded: [cpu_nested_shape_example]
  bernoulli_: [p]
  index: [indices]
  index_put: [indices]
  index_put_: [indices]

# The composite reads these without asking where they are.
must_be_on_cpu:
  gru.data: [batch_sizes]
  lstm.data: [batch_sizes]
  rnn_relu.data: [batch_sizes]
  rnn_tanh.data: [batch_sizes]

# Written although the schema does not say so, unless an argument `training` is false.
written_in_training:
  batch_norm_gather_stats_with_counts: [running_mean, running_var]
  batch_norm_update_stats: [running_mean, running_var]
  instance_norm: [running_mean, running_var]
  native_batch_norm: [running_mean, running_var]

# In-place operators that may leave most of their operand untouched, and so without host pages.
writes_in_part: [
  _index_put_impl_, embedding_renorm_, index_add_, index_copy_, index_fill_, index_put_,
  index_reduce_, masked_fill_, masked_scatter_, put_, scatter_, scatter_add_, scatter_reduce_,
]

# --- Results

# The CPU's kernels keep channels-last strides. A chip's do not, and nor do the fake npu tensors by
# which torch.compile decides where a view will do.
contiguous_results: [convolution.default, convolution_backward.default, pixel_shuffle.default]

# --- The host's waits. Otherwise the tags dynamic_output_shape and data_dependent_output decide.

# Between the host and a device these move plain bytes, which needs no kernel.
transfer: [_local_scalar_dense, copy_]
waits_for_mask_index: [_index_put_impl_, index, index_put, index_put_]
waits_without:
  _padded_dense_to_jagged_forward: [total_L]
  repeat_interleave.Tensor: [output_size]

# --- What accumulates in float32 and rounds once, by the way that a large call is divided

wide_product: [
  addmm.default, addmm.out, addmm_, baddbmm.default, baddbmm.out, baddbmm_, bmm.default, bmm.out,
  mm.default, mm.out,
]
wide_convolution: [_convolution.default, convolution.default, convolution_backward.default]
wide_attention: [
  _scaled_dot_product_flash_attention_for_cpu, _scaled_dot_product_flash_attention_for_cpu_backward,
]
wide_undivided: [
  _addmm_activation, _slow_conv2d_backward, _slow_conv2d_forward, addbmm, addbmm_, conv_tbc,
  slow_conv3d_forward, slow_conv_dilated2d, slow_conv_dilated3d, slow_conv_transpose2d,
  slow_conv_transpose3d,
]
# Arguments and results that may be float32 in a 16-bit call.
may_be_float32:
  _scaled_dot_product_flash_attention_for_cpu: [attn_mask, logsumexp]
  _scaled_dot_product_flash_attention_for_cpu_backward: [attn_mask, logsumexp]
