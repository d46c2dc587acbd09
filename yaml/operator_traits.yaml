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

# The composite would refuse mixed devices by itself, where the report cannot count that.
checks_devices: [gru, lstm, rnn_relu, rnn_tanh]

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

# op-plugin has a kernel for the gradient, where torch's formula takes a detour through float64. The
# list names autograd's node.
has_own_backward:
  renorm: [RenormBackward0]

# --- The strides of results
#
# op-plugin allocates contiguous results, so those of each `kernel` in aten_support.yaml are.

# These copy their operand's strides, go through torch's own meta function, or restride.
keeps_strides: [_fft_c2c, _fft_c2r, _fft_r2c, _softmax_backward_data, cat, clone, ones_like]
# Composites and handwritten kernels whose results are contiguous as well.
contiguous_results: [
  _masked_scale, _unsafe_masked_index_put_accumulate, cdist, inverse, isinf, linalg_cholesky, matmul,
  native_dropout, native_dropout_backward,
]
# Contiguous on the ideal chip too, since torch's fake tensors predict that for any npu.
always_contiguous: [convolution.default, convolution_backward.default, pixel_shuffle.default]

# --- Where a chip's kernel takes or gives what torch's does not: see csrc/launch/chip/chip_kernel.h

# Indices and class targets that may be int32.
takes_int32:
  adaptive_max_pool3d.out: [indices]
  adaptive_max_pool3d_backward: [indices]
  index_copy: [index]
  index_copy_: [index]
  index_fill: [index]
  index_fill_: [index]
  max_pool2d_with_indices.out: [indices]
  max_pool2d_with_indices_backward: [indices]
  max_pool3d_with_indices.out: [indices]
  max_pool3d_with_indices_backward: [indices]
  max_unpool2d: [indices]
  max_unpool3d: [indices]
  multilabel_margin_loss_backward: [target]
  multilabel_margin_loss_forward: [target]
  nll_loss2d_backward: [target]
  nll_loss2d_forward: [target]
  nll_loss_backward: [target]
  nll_loss_forward: [target]
  put: [index]
  put_: [index]
  take: [index]
# Here the list has the chip families. The second trait holds under torch.npu.use_compatible_impl.
int32_indices:
  adaptive_max_pool3d.default: [A2, A3]
  max_pool2d_with_indices.default: ["950"]
  max_pool3d_with_indices.default: [A2, A3, "950"]
int32_indices_if_compatible:
  max_pool2d_with_indices.default: [A2, A3]
# The operand may be int32 or uint8, and the result has its dtype.
keeps_index_dtype: [one_hot]
broadcasts_batch: [bmm.default, bmm.out]
# Any mix of float16, bfloat16 and float32 is computed in float32, and has the first operand's dtype.
mixes_floats: [
  addmm.default, addmm.out, addmm_, baddbmm.default, baddbmm.out, baddbmm_, bmm.default, bmm.out,
  matmul, mm.default, mm.out,
]
# The same, but the result is float32.
promotes_floats: [addmv]
takes_half_to_float: [_log_softmax, _softmax]
gives_input_dtype: [_log_softmax_backward_data, _softmax_backward_data]
# A 16-bit call has float32 statistics, and its parameters may have either dtype.
float32_statistics: [
  native_batch_norm.default, native_batch_norm_backward.default, native_layer_norm.default,
  native_layer_norm_backward.default,
]
# torch's 16-bit kernel rounds along the way, or is missing, where a chip computes in float32.
rounds_once: [
  _adaptive_avg_pool2d, _adaptive_avg_pool2d_backward, _adaptive_avg_pool3d,
  _adaptive_avg_pool3d_backward, _add_relu, _add_relu_, _weight_norm, adaptive_avg_pool3d_backward,
  addr, addr_, avg_pool2d_backward, binary_cross_entropy, binary_cross_entropy_backward,
  binary_cross_entropy_with_logits, col2im, div.Tensor_mode, div.out_mode, div_.Tensor_mode,
  glu_backward, grid_sampler_2d, grid_sampler_2d_backward, grid_sampler_3d,
  grid_sampler_3d_backward, inverse, kl_div, l1_loss, linalg_cholesky, linalg_cross, logit, logit_,
  logit_backward, mse_loss, mse_loss_backward, nll_loss2d_forward, nll_loss_forward,
  pow.Tensor_Scalar, pow.Tensor_Scalar_out, pow_.Scalar, prod, renorm, renorm_, rsqrt, rsqrt_,
  sigmoid_backward, smooth_l1_loss, smooth_l1_loss_backward, soft_margin_loss,
  soft_margin_loss_backward, upsample_bicubic2d, upsample_bicubic2d_backward, upsample_bilinear2d,
  upsample_bilinear2d_backward, upsample_linear1d, upsample_linear1d_backward, upsample_trilinear3d,
  upsample_trilinear3d_backward, xlogy, xlogy_,
]
# The same, unless `alpha` is 1 or -1.
rounds_once_with_alpha: [
  _foreach_add.List, _foreach_add_.List, _foreach_sub.List, _foreach_sub_.List, add.Tensor, add.out,
  add_.Tensor, sub.Tensor, sub.out, sub_.Tensor,
]
# Computed in float64, and truncated.
takes_integers: [_add_relu, _add_relu_, addcdiv, addcdiv_, mean]
subtracts_bools: [rsub, sub, sub_]
signs_complex: [sign, sign_]
compares_complex: [unique_consecutive.default]
shifts_complex: [fft_fftshift, fft_ifftshift]
draws_real_parts: [random_]
takes_zero_norm: [renorm, renorm_]
returns_running_statistics: [native_batch_norm.default]
# With no `dim`, the result is 0-d.
drops_keepdim: [argmin]
# Any format but preserve_format gives a contiguous result.
ignores_memory_format: [clone, empty_like, ones_like, zeros_like]
# No arithmetic, so a dtype that the CPU's kernel lacks can pass through as bits.
moves_values: [gather, take, tril, tril_, triu, triu_]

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
