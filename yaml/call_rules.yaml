# What a real chip does with a call of an ATen operator, where that depends on the arguments.
#
# Read from the revisions that aten_support.yaml names; nothing was run on a chip. Each entry has:
#
# operators:          `name.overload`, or a bare name for the overloads that run on the chip or
#                     delegate, and those of its in-place form. A named overload may be a composite.
# families:           those of chips.yaml that have the rule; by default all but `ideal`
# with_jit:           whether it holds while JIT compilation is on, which bypasses aclnn:
#                     `never` (the default), `also` or `only`
# dtypes:             it holds only if a tensor on the device or a dtype argument has one of these,
# dtypes_other_than:  or is outside these; `its_row` stands for the list in aten_support.yaml
# of:                 the arguments that either key is about, if not all
# when:               a condition: the names of arguments and dtypes, numbers, strings, comparisons,
#                     `in [...]`, `and`, `or`, `not`, and the functions of csrc/rules/call_conditions.h
# source:             where it was read, starting with the repository's name
#
# and one outcome with its text, in which {dtype} is the dtype that set the rule off:
#
# fallback:           the call runs on the CPU, so no other rule and no row of dtypes applies
# refusal:            the call raises an error, which also says what is `accepted`
# divergence:         the chip's result is wrong or opaque, where the simulator's is right
# ai_cpu:             the kernel leaves the AI cores
# host_wait:          the host waits for the stream

# --- Refusals during graph capture

# Their kernels read the generator on the host, which a replay could not repeat.
host_randomness_in_graph:
  operators: [bernoulli, randperm, rrelu_with_noise]
  when: is_capturing()
  refusal: its kernel cannot draw random numbers during NPU graph capture
  accepted: "Accepted: rand, randn, randint, multinomial and dropout"
  source: [
    op-plugin/op_plugin/ops/opapi/BernoulliKernelNpuOpApi.cpp,
    op-plugin/op_plugin/ops/opapi/RandpermKernelNpuOpApi.cpp,
    op-plugin/op_plugin/ops/opapi/RReluWithNoiseKernelNpuOpApi.cpp,
  ]
host_exponential_in_graph:
  operators: [exponential_]
  families: ["950"]
  dtypes_other_than: [float64]
  when: is_capturing()
  refusal: its kernel cannot draw random numbers during NPU graph capture
  accepted: "Accepted: rand, randn, randint, multinomial and dropout"
  source: [op-plugin/op_plugin/ops/opapi/ExponentialKernelNpuOpApi.cpp]
aclop_convolution_in_graph:
  operators: [convolution, _convolution]
  when: is_capturing() and rank(weight) < 5 and not compatible_impl() and allows_private_formats()
  refusal: Cannot run aclop operators during NPU graph capture, and private formats make this one
  accepted: Accepted after torch.npu.config.allow_internal_format = False
  source: [
    op-plugin/op_plugin/ops/opapi/ConvolutionKernelNpuOpApi.cpp,
    pytorch/torch_npu/csrc/framework/OpCommand.cpp,
  ]

# --- Refusals of dtypes

cast_of_float8:
  operators: [copy_.default]
  families: [910A, 310P, 310B, A2, A3]
  with_jit: also
  dtypes: [float8_e4m3fn, float8_e5m2]
  when: on_npu(self) and on_npu(src) and dtype(self) != dtype(src)
  refusal: a cast from or to {dtype} is not supported
  accepted: "Accepted: holding and moving such a tensor, and casting it on the CPU"
  source: [ops-math/math/cast/op_api/cast.cpp, pytorch/torch_npu/csrc/aten/ops/op_api/CopyKernelOpApi.cpp]

# The kernels that allocate a complex result. `empty` makes the same check for itself.
complex_results_with_jit:
  operators: [add.Tensor, div.Tensor, full.default, mul.Tensor, ones.default, sub.Tensor, zeros.default]
  with_jit: only
  dtypes: [complex32, complex64, complex128]
  refusal: "{dtype} is not supported with JIT compilation"
  accepted: &without_jit Accepted after torch.npu.set_compile_mode(jit_compile=False)
  source: &factories [pytorch/torch_npu/csrc/aten/common/TensorFactories.cpp]
complex_from_real_with_jit:
  operators: [complex.default, polar.default]
  with_jit: only
  refusal: a complex result is not supported with JIT compilation
  accepted: *without_jit
  source: *factories

# With private formats allowed, the 1-d and 2-d forms bypass aclnn, and nothing is known.
convolution_dtypes:
  operators: [convolution, _convolution]
  families: &from_a2 [A2, A3, "950"]
  dtypes_other_than: &floats [float16, bfloat16, float32]
  of: [input, weight]
  when: rank(weight) == 5 or compatible_impl() or not allows_private_formats()
  refusal: "{dtype} is not supported by aclnnConvolution"
  accepted: &floats_accepted "Accepted dtypes: float16, bfloat16, float32"
  source: [
    ops-nn/conv/convolution_forward/op_host/op_api/aclnn_convolution.cpp,
    op-plugin/op_plugin/ops/opapi/ConvolutionKernelNpuOpApi.cpp,
  ]

# The form with `out=` skips this check.
svd_dtypes:
  operators: [_linalg_svd.default]
  families: *from_a2
  dtypes_other_than: [float32]
  refusal: "{dtype} is not supported"
  accepted: "Accepted dtypes: float32"
  source: [op-plugin/op_plugin/ops/opapi/LinalgSvdKernelNpuOpApi.cpp]

dropout_dtypes:
  operators: [native_dropout]
  families: &a2 [A2, A3]
  dtypes_other_than: *floats
  when: train and p > 0 and p < 1 and numel(input) > 0
  refusal: "{dtype} is not supported by aclnnDropoutDoMask"
  accepted: *floats_accepted
  source: [ops-math/random/drop_out_do_mask/op_api/aclnn_dropout_do_mask.cpp]

# Integers, and lists that are not uniform, take a loop over `sqrt`.
foreach_sqrt_dtypes:
  operators: [_foreach_sqrt]
  families: *a2
  dtypes: [float64, complex64, complex128]
  when: is_uniform(self)
  refusal: "{dtype} is not supported by aclnnForeachSqrt"
  accepted: *floats_accepted
  source: [
    ops-nn/foreach/foreach_sqrt/op_host/foreach_sqrt_def.cpp,
    op-plugin/op_plugin/ops/opapi/ForeachSqrtKernelNpuOpApi.cpp,
  ]

arange_dtypes:
  operators: [arange]
  families: *from_a2
  dtypes: [uint8, int8, int16]
  refusal: "{dtype} is not supported by aclnnArange"
  accepted: "Accepted dtypes: int32, int64, float16, bfloat16, float32, float64"
  source: [ops-math/math/range/op_api/aclnn_arange.cpp]

eye_dtypes:
  operators: [eye]
  families: *from_a2
  dtypes: [float64, complex64, complex128]
  refusal: "{dtype} is not supported by aclnnEye"
  accepted: "Accepted dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32"
  source: [ops-math/math/eye/op_api/aclnn_eye.cpp]

remainder_of_small_integers:
  operators: [remainder.Tensor, remainder.Tensor_out, remainder_.Tensor]
  families: *from_a2
  dtypes: [uint8, int8, int16]
  of: [self]
  when: on_npu(other) and dtype(other) in [uint8, int8, int16]
  refusal: "{dtype} is not supported by aclnnRemainderTensorTensor"
  accepted: Accepted if either operand is int32, int64 or floating point
  source: [ops-math/math/floor_mod/op_api/aclnn_remainder.cpp]

# --- Refusals of operands after the first

every_operand_in_the_row:
  operators: [cat, stack, kl_div, mse_loss, smooth_l1_loss, soft_margin_loss]
  families: *a2
  dtypes_other_than: its_row
  refusal: "{dtype} is not supported for any operand"
  accepted: "Accepted: the dtypes of the first, which `torchnpu-sim ops` lists"
  source: [
    ops-math/conversion/concat_d/op_api/aclnn_cat.cpp,
    ops-math/conversion/pack/op_api/aclnn_stack.cpp,
    ops-math/math/kl_div_v2/op_api/aclnn_kl_div.cpp,
    ops-nn/loss/mse_loss/op_api/aclnn_mse_loss.cpp,
    ops-nn/loss/smooth_l1_loss_v2/op_api/aclnn_smooth_l1_loss.cpp,
    ops-nn/loss/soft_margin_loss/op_api/aclnn_soft_margin_loss.cpp,
  ]

cat_on_950:
  operators: [cat]
  families: ["950"]
  dtypes: [complex128]
  refusal: complex128 is not supported by aclnnCat
  accepted: "Accepted: complex64, and the real dtypes"
  source: [ops-math/conversion/concat_d/op_api/aclnn_cat.cpp]

targets_of_logits:
  operators: [binary_cross_entropy_with_logits]
  families: *a2
  dtypes_other_than: *floats
  of: [target]
  refusal: a target of {dtype} is not supported
  accepted: *floats_accepted
  source: [ops-nn/loss/sigmoid_cross_entropy_with_logits_v2/op_api/aclnn_binary_cross_entropy_with_logits.cpp]

addcmul_factors:
  operators: [addcmul, addcdiv]
  families: *a2
  dtypes_other_than: its_row
  of: [tensor1, tensor2]
  refusal: a factor of {dtype} is not supported
  accepted: "Accepted: the dtypes of the first operand, which `torchnpu-sim ops` lists"
  source: [ops-math/math/addcmul/op_api/aclnn_addcmul.cpp, ops-math/math/addcdiv/op_api/aclnn_addcdiv.cpp]

values_to_search_for:
  operators: [searchsorted.Tensor, searchsorted.Tensor_out]
  families: *a2
  dtypes_other_than: its_row
  of: [self]
  refusal: values of {dtype} are not supported
  accepted: "Accepted: the dtypes of the sequence, which `torchnpu-sim ops` lists"
  source: [ops-math/math/search_sorted/op_api/aclnn_searchsorted.cpp]

where_of_float8:
  operators: [where]
  families: *a2
  dtypes: [float8_e4m3fn, float8_e5m2]
  refusal: "{dtype} is not supported by aclnnSWhere"
  accepted: "Accepted: every wider dtype, and integers"
  source: [ops-math/math/select/op_api/aclnn_s_where.cpp]

group_norm_parameters:
  operators: [native_group_norm]
  families: *from_a2
  when: given(weight) and dtype(weight) != dtype(input) or given(bias) and dtype(bias) != dtype(input)
  refusal: a weight or a bias in another dtype than the input's is not supported
  accepted: "Accepted: one dtype for all three"
  source: &group_norm [ops-nn/norm/group_norm/op_host/op_api/aclnn_group_norm.cpp]

# --- Refusals of shapes and options

group_norm_epsilon:
  operators: [native_group_norm]
  families: *from_a2
  when: eps <= 0
  refusal: an eps of 0 or less is not supported
  accepted: "Accepted: a positive eps"
  source: *group_norm

dilated_max_pooling:
  operators: [max_pool2d_with_indices, max_pool3d_with_indices]
  families: *a2
  when: largest(dilation) > 1
  refusal: dilation is not supported
  accepted: "Accepted: dilation=1"
  source: [
    ops-nn/pooling/max_pool3d_with_argmax_v2/op_api/aclnn_max_pool2d_with_indices.cpp,
    ops-nn/pooling/max_pool3d_with_argmax_v2/op_api/aclnn_max_pool3d_with_argmax.cpp,
  ]

matmul_rank:
  operators: [matmul]
  families: *from_a2
  when: (rank(self) > 6 or rank(other) > 6) and not compatible_impl()
  refusal: a rank above 6 is not supported by aclnnMatmul
  accepted: "Accepted: ranks up to 6, or up to 8 with TORCH_NPU_USE_COMPATIBLE_IMPL=1"
  source: [ops-nn/matmul/mat_mul_v3/op_host/op_api/aclnn_matmul.cpp, pytorch/torchnpugen/utils.py]

median_along_one_element:
  operators: [median.dim, median.dim_values, nanmedian.dim]
  families: *from_a2
  dtypes: [bfloat16]
  when: size(self, dim) == 1
  refusal: bfloat16 is not supported along a dimension of size 1
  accepted: &median_accepted "Accepted: a longer dimension, float16 or float32"
  source: &median [ops-nn/index/gather_v2/op_api/aclnn_median.cpp]
median_of_a_column:
  operators: [median.default, nanmedian.default]
  families: *from_a2
  dtypes: [bfloat16]
  when: last_size(self) == 1
  refusal: bfloat16 is not supported with a last dimension of size 1
  accepted: *median_accepted
  source: *median

# CANN's source refuses include_self=False too, but op-plugin tests that as a fallback before 9.2.
scatter_reduce_into_out:
  operators: [scatter_reduce.two_out]
  families: *a2
  with_jit: also
  when: dtype(self) != float32 or reduce != "sum"
  refusal: with out=, only a float32 "sum" is supported
  accepted: Without out=, the others fall back to the CPU
  source: [ops-nn/index/scatter_elements_v2/op_api/aclnn_scatter.cpp]

fused_sgd_without_momentum:
  operators: [_fused_sgd_]
  with_jit: also
  when: momentum <= 0
  refusal: fused SGD without momentum is not supported
  accepted: "Accepted: a positive momentum, or fused=False"
  source: &fused_sgd [op-plugin/op_plugin/ops/opapi/FusedSgdKernelOpApi.cpp]

# --- Fallbacks

scatter_reduce_before_950:
  operators: &scatter_reduce [scatter_reduce.two, scatter_reduce_.two]
  families: [910A, 310P, 310B, A2, A3]
  with_jit: also
  when: dtype(self) != float32 or reduce != "sum" or not include_self
  fallback: has an NPU kernel only for a float32 "sum" with include_self
  source: &scatter_reduce_source [op-plugin/op_plugin/ops/opapi/ScatterReduceKernelNpuOpApi.cpp]
scatter_sum_into_out:
  operators: [scatter_reduce.two_out]
  families: *a2
  with_jit: also
  when: dtype(self) == float32 and reduce == "sum" and not include_self
  fallback: has no NPU kernel for include_self=False
  source: [op-plugin/test/test_base_ops/test_scatter_reduce.py]
scatter_reduce_on_950:
  operators: *scatter_reduce
  families: ["950"]
  with_jit: also
  fallback: has no NPU kernel
  source: *scatter_reduce_source

adaptive_max_pool3d_of_float64:
  operators: [adaptive_max_pool3d, adaptive_max_pool3d_backward]
  with_jit: also
  dtypes: [float64]
  fallback: has no NPU kernel for float64
  source: [op-plugin/op_plugin/ops/opapi/AdaptiveMaxPool3dKernelNpuOpApi.cpp]

fractional_correction:
  operators: [std, std_mean, var, var_mean]
  when: given(correction) and not is_whole_number(correction)
  fallback: has no NPU kernel for a fractional correction
  source: [op-plugin/op_plugin/ops/opapi/StdKernelNpuOpApi.cpp, op-plugin/op_plugin/ops/opapi/VarKernelNpuOpApi.cpp]

masked_softmax:
  operators: [_masked_softmax]
  with_jit: also
  when: rank(self) != 4 or mask_type != 2 or given(dim) and dim not in [-1, 3]
  fallback: has an NPU kernel only for the last of four dimensions, with mask_type 2
  source: [op-plugin/op_plugin/ops/opapi/MaskedSoftMaxKernelNpuOpApi.cpp]

gradient_of_sample_weights:
  operators: [_embedding_bag_per_sample_weights_backward]
  with_jit: also
  fallback: has no NPU kernel
  source: [op-plugin/op_plugin/ops/opapi/EmbeddingBagPerSampleWeightsBackwardKernelNpuOpApi.cpp]

kernels_from_a2_on:
  operators: [
    _upsample_bicubic2d_aa, _upsample_bicubic2d_aa_backward, _upsample_bilinear2d_aa,
    _upsample_bilinear2d_aa_backward, unfold_backward,
  ]
  families: [910A, 310P, 310B]
  with_jit: also
  fallback: has no NPU kernel
  source: [
    &antialias op-plugin/op_plugin/ops/opapi/UpsampleBilinear2dAAKernelNpuOpApi.cpp,
    op-plugin/op_plugin/ops/opapi/UnfoldBackwardLernelNpuOpApi.cpp,
  ]
antialiased_shrinking:
  operators: [_upsample_bicubic2d_aa, _upsample_bilinear2d_aa]
  families: *from_a2
  with_jit: also
  when: largest_shrink(self, output_size, scales_h, scales_w) > 50
  fallback: has no NPU kernel for shrinking more than 50 times
  source: [*antialias, &scales op-plugin/op_plugin/utils/custom_functions/opapi/UpsampleConstants.h]
antialiased_bilinear_growth:
  operators: [_upsample_bilinear2d_aa_backward]
  families: *from_a2
  with_jit: also
  when: smallest_shrink(input_size, output_size, scales_h, scales_w) < 0.02
  fallback: has no NPU kernel for enlarging more than 50 times
  source: [*scales]
antialiased_bicubic_growth:
  operators: [_upsample_bicubic2d_aa_backward]
  families: *from_a2
  with_jit: also
  when: smallest_shrink(input_size, output_size, scales_h, scales_w) < 0.03
  fallback: has no NPU kernel for enlarging more than 33 times
  source: [*scales]

# --- Host waits

# For `x[mask] = 0.0`, torch itself puts the value on the device.
one_value_through_a_mask:
  operators: [index_put, _index_put_impl_]
  dtypes: [bool, uint8]
  of: [indices]
  when: numel(values) == 1 and (on_npu(values) or accumulate)
  host_wait: the host reads the value or the mask back, which masked_fill_ would not
  source: [op-plugin/op_plugin/ops/opapi/IndexPutKernelNpuOpApi.cpp]

index_fill_with_a_tensor:
  operators: [index_fill.int_Tensor, index_fill_.int_Tensor]
  when: on_npu(value)
  host_wait: the host reads the value back
  source: [op-plugin/op_plugin/ops/opapi/IndexFillKernelNpuOpApi.cpp]
index_fill_on_950:
  operators: [index_fill.int_Scalar, index_fill.int_Tensor]
  families: ["950"]
  when: on_npu(index) and numel(index) > 0
  host_wait: the host reads each index back
  source: [op-plugin/op_plugin/ops/opapi/IndexFillKernelNpuOpApi.cpp]

histogram_without_a_range:
  operators: [histc]
  when: min == max and numel(self) > 0
  host_wait: without a range, the host reads the least and the greatest element
  source: [op-plugin/op_plugin/ops/opapi/HistcKernelNpuOpApi.cpp]

normal_with_a_tensor:
  operators: [normal.Tensor_Tensor, normal.Tensor_Tensor_out, normal.float_Tensor, normal.float_Tensor_out]
  when: on_npu(std) and numel(std) > 0
  host_wait: the host checks that no element of std is negative
  source: [op-plugin/op_plugin/ops/opapi/NormalKernelNpuOpApi.cpp]

isin_many:
  operators: [isin.Tensor_Tensor, isin.Tensor_Tensor_out]
  with_jit: also
  when: searches_by_sorting(elements, test_elements) and not assume_unique
  host_wait: with many test elements, the host needs the number of unique ones
  source: [op-plugin/op_plugin/ops/opapi/IsInKernelNpuOpApi.cpp]

fused_sgd_with_a_scaler:
  operators: [_fused_sgd_]
  with_jit: also
  when: on_npu(found_inf) or on_npu(lr)
  host_wait: the host reads found_inf, or a tensor lr
  source: *fused_sgd

overflow_check:
  operators: [_amp_foreach_non_finite_check_and_unscale_]
  families: [910A, 310P]
  with_jit: also
  host_wait: the host reads the chip's overflow flag
  source: [op-plugin/op_plugin/ops/opapi/AmpForeachNonFiniteCheckAndUnscaleKernelNpuOpApi.cpp]

# --- Kernels on the AI CPU

ordering:
  operators: [argsort, sort, topk]
  families: *a2
  dtypes_other_than: *floats
  of: [self]
  ai_cpu: "{dtype} is ordered on the slow AI CPU; float32 stays on the AI cores"
  source: [ops-math/math/sort/op_api/sort.cpp, ops-math/math/topk/op_api/topk.cpp]
ordering_before_a2:
  operators: [argsort]
  families: [910A, 310P, 310B]
  with_jit: also
  dtypes: [int32, int64]
  of: [self]
  ai_cpu: "{dtype} is ordered on the slow AI CPU"
  source: [op-plugin/op_plugin/ops/opapi/ArgSortKernelNpuOpApi.cpp]

running_sums:
  operators: [cumsum.default]
  families: *a2
  when: sum_dtype(self, dtype) not in [float16, bfloat16, float32, int32]
  ai_cpu: &sum_as_int32 >-
    this sum runs on the slow AI CPU; with dtype=torch.int32 or torch.float32 it stays on the AI cores
  source: &cumsum [ops-math/math/cumsum/op_api/cumsum.cpp]
running_sums_into_out:
  operators: [cumsum.out]
  families: *a2
  dtypes_other_than: [float16, bfloat16, float32, int32]
  of: [out]
  ai_cpu: *sum_as_int32
  source: *cumsum
running_sums_in_place:
  operators: [cumsum_.default]
  families: *a2
  dtypes_other_than: [float16, bfloat16, float32, int32]
  ai_cpu: *sum_as_int32
  source: *cumsum

wide_arithmetic:
  operators: [
    abs, add, cos, div, exp, floor_divide, log, maximum, mean, minimum, mul, neg, pow, reciprocal,
    remainder, rsqrt, sigmoid, sin, sqrt, sub, sum, where,
  ]
  families: *a2
  dtypes: [float64, complex128]
  ai_cpu: "{dtype} is computed on the slow AI CPU"
  source: ["ops-math/math/add/op_api/add.cpp, and the like file of each operator"]

without_a_kernel_for_the_cores:
  operators: [_linalg_svd, cumprod, inverse, linalg_qr, searchsorted, slogdet, triangular_solve]
  families: *a2
  ai_cpu: every dtype is computed on the slow AI CPU
  source: ["ops-math/math/cumprod/op_api/cumprod.cpp, and the like file of each operator"]

# --- Divergences

# torch's own max_pool2d calls the same operator, and drops the indices.
max_pool_indices:
  operators: [max_pool2d_with_indices]
  families: *a2
  when: >-
    (called_by("max_pool2d_with_indices") or called_by("max_pool1d_with_indices"))
    and not compatible_impl()
  divergence: >-
    a chip returns an opaque int8 mask in place of the indices, which max_unpool cannot use;
    torch.npu.use_compatible_impl(True) gives real indices
  source: [op-plugin/op_plugin/ops/opapi/MaxPool2dWithIndicesKernelNpuOpApi.cpp]

packing:
  operators: [_pack_padded_sequence]
  with_jit: also
  when: is_ragged(lengths)
  divergence: a chip keeps the padding in the packed data, which then has a row for every step of every sequence
  source: [op-plugin/op_plugin/ops/opapi/PackPaddedSequenceKernelNpuOpApi.cpp]
unpacking:
  operators: [_pad_packed_sequence.default]
  with_jit: also
  when: total_length > numel(batch_sizes) or padding_value != 0 and is_ragged(batch_sizes)
  divergence: a chip ignores total_length and padding_value
  source: [op-plugin/op_plugin/ops/opapi/PadPackedSequenceKernelNpuOpApi.cpp]

lstm_projection:
  operators: [lstm.data, lstm.input]
  families: *a2
  with_jit: also
  when: is_projected(hx)
  divergence: a chip does not support proj_size
  source: [&nn_page pytorch/docs/zh/api/native_api/pytorch_2-13-0/torch-nn.md]
dropout_between_layers:
  operators: [gru.input, lstm.data, lstm.input]
  families: *a2
  with_jit: also
  when: train and dropout > 0 and num_layers > 1
  divergence: a chip applies no dropout between the layers
  source: [*nn_page, &lstm op-plugin/op_plugin/ops/aclops/LstmKernelNpu.cpp]
deep_packed_lstm:
  operators: [lstm.data]
  families: *a2
  with_jit: also
  when: num_layers > 2
  divergence: for a packed input and more than two layers, a chip returns undefined tensors
  source: [*lstm]
packed_input_without_a_kernel:
  operators: [gru.data, rnn_relu.data, rnn_tanh.data]
  families: *a2
  with_jit: also
  when: is_ragged(batch_sizes)
  divergence: a chip does not support sequences of different lengths, and reads their padding as data
  source: [*nn_page, op-plugin/op_plugin/config/op_plugin_functions.yaml]

fused_adamw_with_a_scaler:
  operators: [_fused_adamw_]
  with_jit: also
  when: given(grad_scale) or given(found_inf)
  divergence: >-
    a chip ignores grad_scale and found_inf, so it takes the step even if a gradient is infinite;
    use fused=False with a GradScaler
  source: [op-plugin/op_plugin/ops/opapi/FusedAdamWKernelNpuOpApi.cpp]
