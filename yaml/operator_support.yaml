# Where the simulator departs from aten_support.yaml, and which chips run the custom operators.

# The chip families (see chips.yaml) that an operator's document lists as supported. The name has no
# overload. An operator that is not here runs on every chip, and the ideal chip runs them all.
families:
  npu::sparse_fill_empty_rows: [910A, 310P, A2, A3, "950"]
  npu::_sparse_fill_empty_rows_backward: [910A, 310P, A2, A3, "950"]
  npu::assemble: [A2, A3, "950"]
  npu::assemble_: [A2, A3, "950"]
  npu::list_tensor_decode: [310P, A2, A3]
  npu::list_tensor_pack: [310P, A2, A3]
  npu::npu_fusion_attention: [A2, A3, "950"]
  npu::npu_fusion_attention_grad: [A2, A3, "950"]
  npu::npu_geglu: [310P, A2, A3, "950"]
  npu::npu_geglu_grad: [310P, A2, A3, "950"]
  npu::npu_grouped_matmul: [310P, A2, A3, "950"]
  npu::npu_swiglu: [310P, A2, A3, "950"]
  npu::npu_swiglu_backward: [310P, A2, A3, "950"]

# Implicit composites that torch_npu replaces with a kernel of its own. They are checked as a whole,
# and the operators that PyTorch decomposes them into are not.
whole_composites: [
  __ior__.Scalar, __ior__.Tensor, _weight_norm, affine_grid_generator_backward, argsort,
  argsort.stable, cdist, contiguous, conv_tbc_backward, fft_fftshift, fft_ifftshift, fill_diagonal_,
  inverse, inverse.out, isclose, isfinite, kl_div, l1_loss, linalg_cholesky, linalg_cholesky.out,
  matmul, matmul.out, max.out, min.out, nanmean.out, one_hot, repeat_interleave.self_Tensor,
  repeat_interleave.self_int, slogdet, stft,
]

# Operators to which no row of aten_support.yaml applies, in any overload.
exempt: [
  # The simulator's way to something that a chip does with another kernel.
  _scaled_dot_product_flash_attention_for_cpu, _scaled_dot_product_flash_attention_for_cpu_backward,
  _weight_norm_interface_backward,
  # Checks on the metadata of sparse tensors.
  _validate_compressed_sparse_indices,
]
