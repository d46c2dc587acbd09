# How a real chip treats each ATen operator of torch 2.13.
#
# Read from the source of Ascend/pytorch 9e73e70, Ascend/op-plugin 517f2e7 and CANN's ops-math
# c41933244, ops-nn e5c3fa932 and ops-cv 6ae87653; nothing was run on a chip. docs/guide/fidelity.md gives
# the method and its limits.
#
# kernel:       overloads that torch_npu implements
# delegate:     overloads that PyTorch's default kernel forwards to other operators
# fallback:     overloads that end on the CPU
# unsupported:  overloads with no dense kernel on either side
# aclnn:        the CANN kernels behind the operator; may be incomplete
# dtypes:       by table (see chips.yaml), the dtypes accepted as the first tensor of the operator
#               and of its in-place form; a missing table means that nothing is known
# source:       where the dtypes were read, starting with the repository's name

__ilshift__:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnLeftShifts, aclnnLeftShift]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    "950": [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/left_shift/op_api/aclnn_left_shift.cpp]
__irshift__:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnRightShift]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    "950": [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/right_shift/op_api/aclnn_right_shift.cpp]
__lshift__:
  kernel: [Scalar, Tensor]
  delegate: [Scalar_out, Tensor_out]
  aclnn: [aclnnLeftShifts, aclnnLeftShift]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    "950": [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/left_shift/op_api/aclnn_left_shift.cpp]
__rshift__:
  kernel: [Scalar, Tensor]
  delegate: [Scalar_out, Tensor_out]
  aclnn: [aclnnRightShift]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    "950": [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/right_shift/op_api/aclnn_right_shift.cpp]
_adaptive_avg_pool2d:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnAdaptiveAvgPool2d]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/adaptive_avg_pool2d/op_api/aclnn_adaptive_avg_pool2d.cpp]
_adaptive_avg_pool2d_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnAdaptiveAvgPool2dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/adaptive_avg_pool2d_grad/op_api/aclnn_adaptive_avg_pool2d_backward.cpp]
_adaptive_avg_pool3d:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnAdaptiveAvgPool3d]
  dtypes:
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/adaptive_avg_pool3d/op_api/aclnn_adaptive_avg_pool3d.cpp]
_adaptive_avg_pool3d_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnAdaptiveAvgPool3dBackward]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/pooling/adaptive_avg_pool3d_grad/op_api/aclnn_adaptive_avg_pool3d_backward.cpp]
_add_relu:
  kernel: [Tensor, out]
  fallback: [Scalar, Scalar_out]
  aclnn: [aclnnAddRelu, aclnnInplaceAddRelu]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/activation/relu/op_api/aclnn_add_relu.cpp]
_add_relu_:
  kernel: [Tensor]
  fallback: [Scalar]
  aclnn: [aclnnInplaceAddRelu]
_addmm_activation:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnAddmm, aclnnAddmmWeightNz]
_aminmax:
  kernel: [default, dim]
  delegate: [dim_out, out]
  aclnn: [aclnnAminmaxAll, aclnnAminmaxDim]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/reduce_min/op_api/aclnn_aminmax_all.cpp, ops-math/math/reduce_min/op_api/aclnn_aminmax_dim.cpp]
_amp_foreach_non_finite_check_and_unscale:
  delegate: [default, out]
  aclnn: [aclnnForeachNonFiniteCheckAndUnscale, aclnnInplaceOne, aclnnMul, aclnnMuls]
_amp_foreach_non_finite_check_and_unscale_:
  kernel: [default]
  aclnn: [aclnnForeachNonFiniteCheckAndUnscale, aclnnInplaceOne, aclnnMul, aclnnMuls]
_amp_update_scale:
  delegate: [default, out]
  aclnn: [aclnnAmpUpdateScale]
_amp_update_scale_:
  kernel: [default]
  aclnn: [aclnnAmpUpdateScale]
_assert_async:
  fallback: [default, msg]
_assert_scalar:
  delegate: [default]
_assert_tensor_metadata:
  delegate: [default]
_batch_norm_no_update:
  delegate: [default, out]
_batch_norm_with_update:
  fallback: [default, out]
_batch_norm_with_update_functional:
  fallback: [default]
_cdist_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnCdistBackward]
_cdist_forward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnCdist]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/cdist/op_api/aclnn_cdist.cpp]
_cholesky_solve_helper:
  fallback: [default, out]
_chunk_cat:
  kernel: [default, out]
  aclnn: [aclnnChunkCat]
_coalesce:
  kernel: [default]
  delegate: [out]
_coalesced:
  delegate: [default, out]
_coalesced_:
  kernel: [default]
_compute_linear_combination:
  fallback: [default, out]
_conj:
  delegate: [default]
_conj_copy:
  delegate: [default, out]
_conj_physical:
  delegate: [default, out]
_conv_depthwise2d:
  kernel: [default, out]
  aclnn: [aclnnConvDepthwise2d]
_convert_indices_from_coo_to_csr:
  fallback: [default, out]
_convert_indices_from_csr_to_coo:
  fallback: [default, out]
_convert_weight_to_int4pack:
  unsupported: [default]
_convert_weight_to_int4pack_for_cpu:
  fallback: [default]
_convolution:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvolution]
_copy_from:
  unsupported: [default, out]
_copy_from_and_resize:
  kernel: [default]
  delegate: [out]
_cslt_compress:
  unsupported: [default]
_cslt_sparse_mm:
  unsupported: [default]
_cslt_sparse_mm_search:
  unsupported: [default]
_ctc_loss:
  kernel: [default]
  delegate: [out]
  fallback: [Tensor, Tensor_out]
  aclnn: [aclnnCtcLoss]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/loss/ctc_loss_v2/op_api/aclnn_ctc_loss.cpp]
_ctc_loss_backward:
  kernel: [default]
  delegate: [out]
  fallback: [Tensor]
  aclnn: [aclnnCtcLossBackward]
_cudnn_attention_backward:
  unsupported: [default]
_cudnn_attention_forward:
  unsupported: [default]
_cudnn_ctc_loss:
  unsupported: [default, Tensor, out]
_cudnn_init_dropout_state:
  unsupported: [default, out]
_cudnn_rnn:
  unsupported: [default, out]
_cudnn_rnn_backward:
  unsupported: [default, out]
_cudnn_rnn_flatten_weight:
  unsupported: [default, out]
_cummax_helper:
  kernel: [default]
  aclnn: [aclnnCummax]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/cummax/op_api/aclnn_cummax.cpp]
_cummin_helper:
  kernel: [default]
  aclnn: [aclnnCummin]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/cummin/op_api/aclnn_cummin.cpp]
_dimI:
  kernel: [default]
_dimV:
  kernel: [default]
_dirichlet_grad:
  fallback: [default, out]
_dyn_quant_matmul_4bit:
  fallback: [default]
_dyn_quant_pack_4bit_weight:
  fallback: [default]
_efficient_attention_backward:
  unsupported: [default]
_efficient_attention_forward:
  unsupported: [default]
_efficientzerotensor:
  fallback: [default, out]
_embedding_bag:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnEmbeddingBag]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/index/embedding_bag/op_api/aclnn_embedding_bag.cpp]
_embedding_bag_backward:
  fallback: [default]
_embedding_bag_dense_backward:
  fallback: [default, out]
_embedding_bag_forward_only:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnEmbeddingBag]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/index/embedding_bag/op_api/aclnn_embedding_bag.cpp]
_embedding_bag_per_sample_weights_backward:
  kernel: [default]
  delegate: [out]
_empty_affine_quantized:
  kernel: [default]
  delegate: [out]
_empty_per_channel_affine_quantized:
  fallback: [default, out]
_euclidean_dist:
  delegate: [default, out]
_fake_quantize_learnable_per_channel_affine:
  fallback: [default, out]
_fake_quantize_learnable_per_channel_affine_backward:
  fallback: [default]
_fake_quantize_learnable_per_tensor_affine:
  fallback: [default, out]
_fake_quantize_learnable_per_tensor_affine_backward:
  fallback: [default]
_fake_quantize_per_tensor_affine_cachemask_tensor_qparams:
  fallback: [default, out]
_fft_c2c:
  kernel: [default, out]
  aclnn: [aclnnMatmul]
_fft_c2r:
  kernel: [default, out]
  aclnn: [aclnnMatmul]
_fft_r2c:
  kernel: [default, out]
  aclnn: [aclnnMatmul]
_fill_mem_eff_dropout_mask_:
  unsupported: [default]
_flash_attention_backward:
  unsupported: [default]
_flash_attention_forward:
  unsupported: [default, quantized]
_flash_attention_forward_no_dropout_inplace:
  unsupported: [default]
_foobar:
  fallback: [default, out]
_foreach_abs:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachAbs]
_foreach_abs_:
  kernel: [default]
  aclnn: [aclnnForeachAbs]
_foreach_acos:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachAcos]
_foreach_acos_:
  kernel: [default]
  aclnn: [aclnnForeachAcos]
_foreach_add:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnForeachAddListV2, aclnnForeachAddScalarV2, aclnnForeachAddScalarList]
_foreach_add_:
  kernel: [List, Scalar, ScalarList]
  delegate: [Tensor]
  aclnn: [aclnnForeachAddListV2, aclnnForeachAddScalarV2, aclnnForeachAddScalarList]
_foreach_addcdiv:
  kernel: [Scalar, ScalarList, Tensor]
  delegate: [ScalarList_out, Scalar_out, Tensor_out]
  aclnn: [aclnnForeachAddcdivScalarV2, aclnnForeachAddcdivScalarList]
_foreach_addcdiv_:
  kernel: [Scalar, ScalarList, Tensor]
  aclnn: [aclnnForeachAddcdivScalarV2, aclnnForeachAddcdivScalarList]
_foreach_addcmul:
  kernel: [Scalar, ScalarList, Tensor]
  delegate: [ScalarList_out, Scalar_out, Tensor_out]
  aclnn: [aclnnForeachAddcmulScalarV2, aclnnForeachAddcmulScalarList]
_foreach_addcmul_:
  kernel: [Scalar, ScalarList, Tensor]
  aclnn: [aclnnForeachAddcmulScalarV2, aclnnForeachAddcmulScalarList]
_foreach_asin:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachAsin]
_foreach_asin_:
  kernel: [default]
  aclnn: [aclnnForeachAsin]
_foreach_atan:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachAtan]
_foreach_atan_:
  kernel: [default]
  aclnn: [aclnnForeachAtan]
_foreach_ceil:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_ceil_:
  kernel: [default]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_clamp_max:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out]
  aclnn: [aclnnForeachMinimumList, aclnnForeachMinimumScalarList, aclnnForeachMinimumScalarV2]
_foreach_clamp_max_:
  kernel: [List, Scalar, ScalarList]
  aclnn: [aclnnForeachMinimumList, aclnnForeachMinimumScalarList, aclnnForeachMinimumScalarV2]
_foreach_clamp_min:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out]
  aclnn: [aclnnForeachMaximumList, aclnnForeachMaximumScalarList, aclnnForeachMaximumScalarV2]
_foreach_clamp_min_:
  kernel: [List, Scalar, ScalarList]
  aclnn: [aclnnForeachMaximumList, aclnnForeachMaximumScalarList, aclnnForeachMaximumScalarV2]
_foreach_clone:
  delegate: [default, out]
_foreach_copy:
  delegate: [default, out]
_foreach_copy_:
  kernel: [default]
  aclnn: [aclnnForeachCopy]
_foreach_cos:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachCos]
_foreach_cos_:
  kernel: [default]
  aclnn: [aclnnForeachCos]
_foreach_cosh:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachCosh]
_foreach_cosh_:
  kernel: [default]
  aclnn: [aclnnForeachCosh]
_foreach_div:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnForeachDivList, aclnnForeachDivScalarV2, aclnnForeachDivScalarList]
_foreach_div_:
  kernel: [List, Scalar, ScalarList]
  delegate: [Tensor]
  aclnn: [aclnnForeachDivList, aclnnForeachDivScalarV2, aclnnForeachDivScalarList]
_foreach_erf:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachErf]
_foreach_erf_:
  kernel: [default]
  aclnn: [aclnnForeachErf]
_foreach_erfc:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachErfc]
_foreach_erfc_:
  kernel: [default]
  aclnn: [aclnnForeachErfc]
_foreach_exp:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachExp]
_foreach_exp_:
  kernel: [default]
  aclnn: [aclnnForeachExp]
_foreach_expm1:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachExpm1]
_foreach_expm1_:
  kernel: [default]
  aclnn: [aclnnForeachExpm1]
_foreach_floor:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_floor_:
  kernel: [default]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_frac:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_frac_:
  kernel: [default]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_lerp:
  kernel: [List, Scalar]
  delegate: [List_out, ScalarList, ScalarList_out, Scalar_out]
  aclnn: [aclnnForeachLerpList, aclnnForeachLerpScalar]
  dtypes:
    A2: [float16, bfloat16, float32]
  source: [ops-nn/foreach/foreach_lerp_scalar/op_host/foreach_lerp_scalar_def.cpp, ops-math/math/lerp/op_api/aclnn_lerp_scalar.cpp]
_foreach_lerp_:
  kernel: [List, Scalar]
  delegate: [ScalarList]
  aclnn: [aclnnForeachLerpList, aclnnForeachLerpScalar]
_foreach_lgamma:
  delegate: [default, out]
_foreach_lgamma_:
  delegate: [default]
_foreach_log:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachLog]
_foreach_log10:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachLog10]
_foreach_log10_:
  kernel: [default]
  aclnn: [aclnnForeachLog10]
_foreach_log1p:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachLog1p]
_foreach_log1p_:
  kernel: [default]
  aclnn: [aclnnForeachLog1p]
_foreach_log2:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachLog2]
_foreach_log2_:
  kernel: [default]
  aclnn: [aclnnForeachLog2]
_foreach_log_:
  kernel: [default]
  aclnn: [aclnnForeachLog]
_foreach_max:
  delegate: [default, out]
_foreach_maximum:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out]
  aclnn: [aclnnForeachMaximumList, aclnnForeachMaximumScalarV2, aclnnForeachMaximumScalarList]
_foreach_maximum_:
  kernel: [List, Scalar, ScalarList]
  aclnn: [aclnnForeachMaximumList, aclnnForeachMaximumScalarV2, aclnnForeachMaximumScalarList]
_foreach_minimum:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out]
  aclnn: [aclnnForeachMinimumList, aclnnForeachMinimumScalarV2, aclnnForeachMinimumScalarList]
_foreach_minimum_:
  kernel: [List, Scalar, ScalarList]
  aclnn: [aclnnForeachMinimumList, aclnnForeachMinimumScalarV2, aclnnForeachMinimumScalarList]
_foreach_mm:
  delegate: [default]
_foreach_mul:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnForeachMulList, aclnnForeachMulScalarV2, aclnnForeachMulScalarList]
_foreach_mul_:
  kernel: [List, Scalar, ScalarList]
  delegate: [Tensor]
  aclnn: [aclnnForeachMulList, aclnnForeachMulScalarV2, aclnnForeachMulScalarList]
_foreach_neg:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachNeg]
_foreach_neg_:
  kernel: [default]
  aclnn: [aclnnForeachNeg]
_foreach_norm:
  kernel: [Scalar]
  delegate: [Scalar_out]
  aclnn: [aclnnForeachNorm]
_foreach_pow:
  kernel: [List, Scalar, ScalarAndTensor, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out]
  aclnn: [aclnnForeachPowList, aclnnForeachPowScalarV2, aclnnForeachPowScalarAndTensor, aclnnForeachPowScalarList]
_foreach_pow_:
  kernel: [List, Scalar, ScalarList]
  aclnn: [aclnnForeachPowList, aclnnForeachPowScalarV2, aclnnForeachPowScalarList]
_foreach_powsum:
  delegate: [Scalar, Scalar_out]
_foreach_reciprocal:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachReciprocal]
_foreach_reciprocal_:
  kernel: [default]
  aclnn: [aclnnForeachReciprocal]
_foreach_round:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_round_:
  kernel: [default]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_rsqrt:
  delegate: [default, out]
_foreach_rsqrt_:
  delegate: [default]
_foreach_sigmoid:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachSigmoid]
_foreach_sigmoid_:
  kernel: [default]
  aclnn: [aclnnForeachSigmoid]
_foreach_sign:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachSign]
_foreach_sign_:
  kernel: [default]
  aclnn: [aclnnForeachSign]
_foreach_sin:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachSin]
_foreach_sin_:
  kernel: [default]
  aclnn: [aclnnForeachSin]
_foreach_sinh:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachSinh]
_foreach_sinh_:
  kernel: [default]
  aclnn: [aclnnForeachSinh]
_foreach_sqrt:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachSqrt]
_foreach_sqrt_:
  kernel: [default]
  aclnn: [aclnnForeachSqrt]
_foreach_sub:
  kernel: [List, Scalar, ScalarList]
  delegate: [List_out, ScalarList_out, Scalar_out]
  aclnn: [aclnnForeachSubListV2, aclnnForeachSubScalarV2, aclnnForeachSubScalarList]
_foreach_sub_:
  kernel: [List, Scalar, ScalarList]
  aclnn: [aclnnForeachSubListV2, aclnnForeachSubScalarV2, aclnnForeachSubScalarList]
_foreach_tan:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachTan]
_foreach_tan_:
  kernel: [default]
  aclnn: [aclnnForeachTan]
_foreach_tanh:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachTanh]
_foreach_tanh_:
  kernel: [default]
  aclnn: [aclnnForeachTanh]
_foreach_trunc:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_trunc_:
  kernel: [default]
  aclnn: [aclnnForeachRoundOffNumberV2]
_foreach_zero:
  delegate: [default, out]
  aclnn: [aclnnForeachZeroInplace]
_foreach_zero_:
  kernel: [default]
  aclnn: [aclnnForeachZeroInplace]
_functional_assert_async:
  fallback: [msg]
_functional_assert_scalar:
  delegate: [default]
_functional_sym_constrain_range:
  delegate: [default]
_functional_sym_constrain_range_for_size:
  delegate: [default]
_fused_adagrad:
  fallback: [default, out, tensor_lr, tensor_lr_out]
_fused_adagrad_:
  fallback: [default, tensor_lr]
_fused_adam:
  fallback: [default, out, tensor_lr, tensor_lr_out]
_fused_adam_:
  fallback: [default, tensor_lr]
_fused_adamw:
  delegate: [default, out]
  fallback: [tensor_lr, tensor_lr_out]
  aclnn: [aclnnApplyAdamWV2]
_fused_adamw_:
  kernel: [default]
  fallback: [tensor_lr]
  aclnn: [aclnnApplyAdamWV2]
_fused_dropout:
  unsupported: [default, out]
_fused_moving_avg_obs_fq_helper:
  fallback: [default, out]
_fused_moving_avg_obs_fq_helper_functional:
  fallback: [default]
_fused_rms_norm:
  delegate: [default]
_fused_rms_norm_backward:
  unsupported: [default]
_fused_sdp_choice:
  kernel: [default]
_fused_sgd:
  delegate: [default, out, tensor_lr, tensor_lr_out]
  aclnn: [aclnnFusedSgd]
_fused_sgd_:
  kernel: [default, tensor_lr]
  aclnn: [aclnnFusedSgd]
_fw_primal:
  delegate: [default]
_fw_primal_copy:
  delegate: [default, out]
_grid_sampler_2d_cpu_fallback:
  delegate: [default, out]
_grid_sampler_2d_cpu_fallback_backward:
  delegate: [default]
_grouped_mm:
  delegate: [default]
_has_same_storage_numel:
  delegate: [default]
_histogramdd_bin_edges:
  fallback: [default, out]
_histogramdd_from_bin_cts:
  fallback: [default, out]
_histogramdd_from_bin_tensors:
  fallback: [default, out]
_index_put_impl:
  delegate: [default, out]
  aclnn: [aclnnIndexPutImpl]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-nn/index/index_put_v2/op_api/aclnn_index_put_impl.cpp]
_index_put_impl_:
  kernel: [default]
  aclnn: [aclnnIndexPutImpl]
_indices:
  kernel: [default]
_indices_copy:
  delegate: [default, out]
_int_mm:
  fallback: [default, out]
_is_all_true:
  delegate: [default]
_is_any_true:
  delegate: [default]
_jagged_to_padded_dense_forward:
  fallback: [default]
_lazy_clone:
  kernel: [default]
_linalg_check_errors:
  delegate: [default]
_linalg_det:
  fallback: [default, result]
_linalg_eigh:
  fallback: [default, eigenvalues]
_linalg_eigvals:
  fallback: [default]
_linalg_slogdet:
  fallback: [default, sign]
_linalg_solve_ex:
  fallback: [default, result]
_linalg_svd:
  kernel: [default, U]
  aclnn: [aclnnSvd]
_local_scalar_dense:
  kernel: [default]
_log_softmax:
  kernel: [default, out]
  aclnn: [aclnnLogSoftmax]
  dtypes:
    910A: [float16, float32, float64]
    310P: [float16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/activation/log_softmax_v2/op_api/aclnn_log_softmax.cpp]
_log_softmax_backward_data:
  kernel: [default, out]
  aclnn: [aclnnLogSoftmaxBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/log_softmax_grad/op_api/aclnn_logsoftmax_backward.cpp]
_logcumsumexp:
  fallback: [default, out]
_lstm_mps:
  unsupported: [default, out]
_make_dep_token:
  fallback: [default]
_make_dual:
  delegate: [default]
_make_dual_copy:
  delegate: [default, out]
_make_per_channel_quantized_tensor:
  fallback: [default, out]
_make_per_tensor_quantized_tensor:
  fallback: [default, out]
_masked_scale:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnMaskedScale]
_masked_softmax:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnScaledMaskedSoftmax]
_masked_softmax_backward:
  fallback: [default, out]
_mixed_dtypes_linear:
  unsupported: [default]
_mkldnn_reshape:
  unsupported: [default, out]
_mkldnn_transpose:
  unsupported: [default, out]
_mkldnn_transpose_:
  unsupported: [default]
_mps_convolution:
  unsupported: [default, out]
_mps_convolution_transpose:
  unsupported: [default, out]
_native_batch_norm_legit:
  kernel: [default]
  fallback: [no_stats, no_stats_out, out]
_native_batch_norm_legit_functional:
  delegate: [default]
_native_batch_norm_legit_no_training:
  delegate: [default, out]
_native_multi_head_attention:
  kernel: [default]
  delegate: [out]
_neg_view:
  delegate: [default]
_neg_view_copy:
  delegate: [default, out]
_nested_compute_contiguous_strides_offsets:
  fallback: [default]
_nested_from_padded:
  fallback: [default, out]
_nested_from_padded_and_nested_example:
  unsupported: [default, out]
_nested_from_padded_tensor:
  unsupported: [default]
_nested_get_jagged_dummy:
  unsupported: [default]
_nested_get_lengths:
  unsupported: [default]
_nested_get_max_seqlen:
  unsupported: [default]
_nested_get_min_seqlen:
  unsupported: [default]
_nested_get_offsets:
  unsupported: [default]
_nested_get_ragged_idx:
  unsupported: [default]
_nested_get_values:
  unsupported: [default]
_nested_get_values_copy:
  delegate: [default, out]
_nested_select_backward:
  unsupported: [default]
_nested_sum_backward:
  unsupported: [default]
_nested_tensor_from_mask:
  fallback: [default, out]
_nested_tensor_from_mask_left_aligned:
  fallback: [default]
_nested_tensor_from_tensor_list:
  delegate: [default, out]
_nested_tensor_size:
  kernel: [default]
  delegate: [out]
_nested_tensor_softmax_with_shape:
  unsupported: [default]
_nested_tensor_storage_offsets:
  unsupported: [default, out]
_nested_tensor_strides:
  unsupported: [default, out]
_nested_view_from_buffer:
  fallback: [default]
_nested_view_from_buffer_copy:
  delegate: [default, out]
_nested_view_from_jagged:
  unsupported: [default]
_nested_view_from_jagged_copy:
  delegate: [default, out]
_new_zeros_with_same_feature_meta:
  delegate: [default, out]
_nnpack_spatial_convolution:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvolution]
_nnz:
  kernel: [default]
_pack_padded_sequence:
  kernel: [default]
  delegate: [out]
_padded_dense_to_jagged_forward:
  fallback: [default]
_pdist_backward:
  fallback: [default, out]
_pdist_forward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnPdist]
  dtypes:
    910A: [float16, float32]
    A2: [float16, float32]
  source: [ops-math/math/pdist/op_api/aclnn_pdist.cpp]
_philox_key_fold_in:
  unsupported: [default]
_philox_key_split:
  unsupported: [default]
_philox_normal:
  unsupported: [default, out]
_philox_normal_:
  unsupported: [default]
_philox_uniform:
  unsupported: [default, out]
_philox_uniform_:
  unsupported: [default]
_pin_memory:
  kernel: [default]
  delegate: [out]
_prelu_kernel:
  kernel: [default]
  aclnn: [aclnnPrelu]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/p_relu/op_api/aclnn_prelu.cpp]
_prelu_kernel_backward:
  kernel: [default]
  aclnn: [aclnnPreluBackward]
_print:
  delegate: [default]
_reshape_alias:
  kernel: [default]
_reshape_alias_copy:
  delegate: [default, out]
_reshape_copy:
  delegate: [default]
_resize_output:
  unsupported: [default, out]
_resize_output_:
  unsupported: [default]
_safe_softmax:
  delegate: [default]
_sample_dirichlet:
  fallback: [default, out]
_scaled_dot_product_attention_math_for_mps:
  unsupported: [default]
_scaled_dot_product_cudnn_attention:
  unsupported: [default]
_scaled_dot_product_cudnn_attention_backward:
  unsupported: [default]
_scaled_dot_product_efficient_attention:
  unsupported: [default]
_scaled_dot_product_efficient_attention_backward:
  unsupported: [default]
_scaled_dot_product_flash_attention:
  unsupported: [default, quantized]
_scaled_dot_product_flash_attention_backward:
  unsupported: [default]
_scaled_dot_product_flash_attention_for_cpu:
  fallback: [default]
_scaled_dot_product_flash_attention_for_cpu_backward:
  fallback: [default]
_scaled_dot_product_fused_attention_overrideable:
  unsupported: [default]
_scaled_dot_product_fused_attention_overrideable_backward:
  unsupported: [default]
_scaled_grouped_mm:
  kernel: [default]
  aclnn: [aclnnGroupedMatmul, aclnnGroupedMatmulV4, aclnnGroupedMatmulV5, aclnnGroupedMatmulWeightNz]
_scaled_grouped_mm_v2:
  kernel: [default]
  aclnn: [aclnnGroupedMatmul, aclnnGroupedMatmulV4, aclnnGroupedMatmulV5, aclnnGroupedMatmulWeightNz]
_scaled_mm:
  kernel: [default]
  fallback: [out]
  aclnn: [aclnnQuantMatmulV5, aclnnQuantMatmulWeightNz]
_scaled_mm_v2:
  kernel: [default]
  fallback: [out]
  aclnn: [aclnnQuantMatmulV5, aclnnQuantMatmulWeightNz]
_segment_reduce_backward:
  fallback: [default, out]
_slow_conv2d_backward:
  kernel: [output_mask]
  delegate: [output_mask_out]
  fallback: [grad_input]
  aclnn: [aclnnConvolutionBackward]
_slow_conv2d_forward:
  kernel: [default, output]
  aclnn: [aclnnConvolution]
_softmax:
  kernel: [default, out]
  aclnn: [aclnnSoftmax]
  dtypes:
    910A: [float16, float32, float64]
    310P: [float16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/activation/softmax_v2/op_api/aclnn_softmax.cpp]
_softmax_backward_data:
  kernel: [default, out]
  aclnn: [aclnnSoftmaxBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/softmax_grad/op_api/aclnn_softmax_backward.cpp]
_sparse_addmm:
  delegate: [default, out]
_sparse_broadcast_to:
  kernel: [default]
_sparse_broadcast_to_copy:
  delegate: [default, out]
_sparse_compressed_tensor_with_dims:
  delegate: [default]
_sparse_coo_tensor_with_dims:
  kernel: [default]
  delegate: [out]
_sparse_coo_tensor_with_dims_and_tensors:
  kernel: [default]
  delegate: [out]
_sparse_csr_prod:
  fallback: [dim_dtype, dim_dtype_out]
_sparse_csr_sum:
  fallback: [dim_dtype, dim_dtype_out]
_sparse_log_softmax:
  unsupported: [default, out]
_sparse_log_softmax_backward_data:
  unsupported: [default, out]
_sparse_mask_projection:
  kernel: [default]
  delegate: [out]
_sparse_mm_reduce_impl:
  unsupported: [default]
_sparse_mm_reduce_impl_backward:
  unsupported: [default]
_sparse_semi_structured_addmm:
  unsupported: [default]
_sparse_semi_structured_apply:
  unsupported: [default]
_sparse_semi_structured_apply_dense:
  unsupported: [default]
_sparse_semi_structured_linear:
  unsupported: [default]
_sparse_semi_structured_mm:
  unsupported: [default]
_sparse_semi_structured_tile:
  unsupported: [default]
_sparse_softmax:
  unsupported: [default, out]
_sparse_softmax_backward_data:
  unsupported: [default, out]
_sparse_sparse_matmul:
  unsupported: [default, out]
_sparse_sum:
  delegate: [dim, dim_out]
_sparse_sum_backward:
  unsupported: [default, out]
_spdiags:
  fallback: [default, out]
_spsolve:
  unsupported: [default]
_stack:
  delegate: [default, out]
_standard_gamma:
  fallback: [default, out]
_standard_gamma_grad:
  fallback: [default, out]
_test_autograd_multiple_dispatch:
  delegate: [fullcoverage, fullcoverage_out, ntonly]
_test_autograd_multiple_dispatch_view:
  delegate: [default]
_test_autograd_multiple_dispatch_view_copy:
  delegate: [default, out]
_test_functorch_fallback:
  fallback: [default, out]
_test_optional_filled_intlist:
  fallback: [default, out]
_test_optional_floatlist:
  fallback: [default, out]
_test_optional_intlist:
  fallback: [default, out]
_test_parallel_materialize:
  delegate: [default]
_test_warn_in_autograd:
  delegate: [default, out]
_thnn_fused_gru_cell:
  kernel: [default]
  delegate: [out]
_thnn_fused_gru_cell_backward:
  unsupported: [default, out]
_thnn_fused_lstm_cell:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnThnnFusedLstmCell]
_thnn_fused_lstm_cell_backward_impl:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnThnnFusedLstmCellBackward]
_to_copy:
  kernel: [default]
  delegate: [out]
_to_dense:
  kernel: [default]
  delegate: [out]
_to_sparse:
  kernel: [default, sparse_dim]
  delegate: [out, sparse_dim_out]
_to_sparse_bsc:
  fallback: [default, out]
_to_sparse_bsr:
  fallback: [default, out]
_to_sparse_csc:
  fallback: [default, out]
_to_sparse_csr:
  fallback: [default, out]
_to_sparse_semi_structured:
  unsupported: [default]
_transform_bias_rescale_qkv:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnTransformBiasRescaleQkv]
_transformer_encoder_layer_fwd:
  fallback: [default, out]
_trilinear:
  delegate: [default, out]
_triton_multi_head_attention:
  unsupported: [default, out]
_triton_scaled_dot_attention:
  unsupported: [default, out]
_unique:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnUnique]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-nn/index/unique_consecutive/op_api/unique_common.cpp]
_unique2:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnUnique2]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-nn/index/unique_consecutive/op_api/unique_common.cpp]
_unsafe_index:
  delegate: [Tensor]
_unsafe_index_put:
  delegate: [default]
_unsafe_masked_index:
  delegate: [default]
_unsafe_masked_index_put_accumulate:
  delegate: [default]
_unsafe_view:
  delegate: [default, out]
_upsample_bicubic2d_aa:
  kernel: [default, out]
  aclnn: [aclnnUpsampleBicubic2dAA]
_upsample_bicubic2d_aa_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleBicubic2dAAGrad]
_upsample_bilinear2d_aa:
  kernel: [default, out]
  aclnn: [aclnnUpsampleBilinear2dAA]
_upsample_bilinear2d_aa_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleBilinear2dAABackward]
_upsample_lanczos2d_aa:
  fallback: [default, out]
_upsample_lanczos2d_aa_backward:
  fallback: [default, grad_input]
_upsample_nearest_exact1d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleNearestExact1d]
  dtypes:
    A2: [uint8, float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_nearest/op_host/op_api/aclnn_upsample_nearest_exact1d.cpp]
_upsample_nearest_exact1d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleNearestExact1dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_nearest_exact2d_grad/op_host/op_api/aclnn_upsample_nearest_exact1d_backward.cpp]
_upsample_nearest_exact2d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleNearestExact2d]
  dtypes:
    A2: [uint8, float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_nearest/op_host/op_api/aclnn_upsample_nearest_exact2d.cpp]
_upsample_nearest_exact2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleNearestExact2dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_nearest_exact2d_grad/op_host/op_api/aclnn_upsample_nearest_exact2d_backward.cpp]
_upsample_nearest_exact3d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleNearestExact3d]
  dtypes:
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_nearest_exact3d/op_host/op_api/aclnn_upsample_nearest_exact3d.cpp]
_upsample_nearest_exact3d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleNearestExact3dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_nearest_exact3d_grad/op_host/op_api/aclnn_upsample_nearest_exact3d_backward.cpp]
_use_cudnn_ctc_loss:
  unsupported: [default, Tensor]
_use_miopen_ctc_loss:
  unsupported: [default, Tensor]
_validate_compressed_sparse_indices:
  fallback: [default]
_values:
  kernel: [default]
_values_copy:
  delegate: [default, out]
_weight_int4pack_mm:
  unsupported: [default]
_weight_int4pack_mm_for_cpu:
  fallback: [default]
_weight_int4pack_mm_with_scales_and_zeros:
  unsupported: [default]
_weight_int8pack_mm:
  fallback: [default]
_weight_norm_interface:
  fallback: [default, out]
_weight_norm_interface_backward:
  fallback: [default, out]
abs:
  kernel: [default, out]
  aclnn: [aclnnAbs]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex32, complex64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex32, complex64]
  source: [ops-math/math/abs/op_api/aclnn_abs.cpp]
abs_:
  kernel: [default]
  aclnn: [aclnnAbs]
acos:
  kernel: [default, out]
  aclnn: [aclnnAcos, aclnnInplaceAcos]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/acos/op_api/aclnn_acos.cpp]
acos_:
  kernel: [default]
  aclnn: [aclnnInplaceAcos]
acosh:
  kernel: [default, out]
  aclnn: [aclnnAcosh, aclnnInplaceAcosh]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/acosh/op_api/aclnn_acosh.cpp]
acosh_:
  kernel: [default]
  aclnn: [aclnnInplaceAcosh]
adaptive_avg_pool1d:
  delegate: [out]
adaptive_avg_pool2d:
  kernel: [out]
  aclnn: [aclnnAdaptiveAvgPool2d]
adaptive_avg_pool3d:
  kernel: [out]
  aclnn: [aclnnAdaptiveAvgPool3d]
  dtypes:
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/adaptive_avg_pool3d/op_api/aclnn_adaptive_avg_pool3d.cpp]
adaptive_avg_pool3d_backward:
  kernel: [grad_input]
  aclnn: [aclnnAdaptiveAvgPool3dBackward]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/pooling/adaptive_avg_pool3d_grad/op_api/aclnn_adaptive_avg_pool3d_backward.cpp]
adaptive_max_pool2d:
  kernel: [default, out]
  aclnn: [aclnnAdaptiveMaxPool2d]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/pooling/adaptive_max_pool2d/op_api/aclnn_adaptive_max_pool2d.cpp]
adaptive_max_pool2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnAdaptiveMaxPool2dBackward]
adaptive_max_pool3d:
  kernel: [default, out]
  aclnn: [aclnnAdaptiveMaxPool3d]
adaptive_max_pool3d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnAdaptiveMaxPool3dBackward]
add:
  kernel: [Scalar, Tensor, out]
  delegate: [Scalar_out]
  aclnn: [aclnnAdds, aclnnAdd, aclnnAddV3, aclnnInplaceAdd, aclnnInplaceAdds]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/add/op_api/aclnn_add.cpp]
add_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceAdds, aclnnInplaceAdd]
addbmm:
  kernel: [default, out]
  aclnn: [aclnnAddbmm]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
addbmm_:
  kernel: [default]
  aclnn: [aclnnAddbmm]
addcdiv:
  kernel: [default, out]
  aclnn: [aclnnAddcdiv, aclnnInplaceAddcdiv]
  dtypes:
    910A: [int64, float16, float32, float64]
    A2: [int64, float16, bfloat16, float32, float64]
    "950": [int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/addcdiv/op_api/aclnn_addcdiv.cpp]
addcdiv_:
  kernel: [default]
  aclnn: [aclnnInplaceAddcdiv]
addcmul:
  kernel: [default, out]
  aclnn: [aclnnAddcmul, aclnnInplaceAddcmul]
  dtypes:
    910A: [uint8, int8, int32, int64, float16, float32, float64]
    A2: [uint8, int8, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/addcmul/op_api/aclnn_addcmul.cpp]
addcmul_:
  kernel: [default]
  aclnn: [aclnnInplaceAddcmul]
addmm:
  kernel: [default, dtype, dtype_out, out]
  aclnn: [aclnnAddmm, aclnnAddmmWeightNz]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
addmm_:
  kernel: [default]
  aclnn: [aclnnInplaceAddmm]
addmv:
  kernel: [default, out]
  aclnn: [aclnnAddmv]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-nn/matmul/addmv/op_host/op_api/aclnn_addmv.cpp]
addmv_:
  kernel: [default]
  aclnn: [aclnnAddmv]
addr:
  kernel: [default, out]
  aclnn: [aclnnAddr, aclnnInplaceAddr]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/addr/op_api/aclnn_addr.cpp]
addr_:
  kernel: [default]
  aclnn: [aclnnInplaceAddr]
affine_grid_generator:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnAffineGrid]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
  source: [ops-math/math/affine_grid/op_api/aclnn_affine_grid.cpp]
affine_grid_generator_backward:
  aclnn: [aclnnBatchMatMul]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
alias:
  delegate: [default]
alias_copy:
  delegate: [default, out]
all:
  kernel: [default, all_out, dim, out]
  delegate: [dims, dims_out]
  aclnn: [aclnnAll]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/reduce_all/op_api/aclnn_all.cpp]
allclose:
  delegate: [default]
amax:
  kernel: [default, out]
  aclnn: [aclnnAmax]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/reduce_max/op_api/aclnn_amax.cpp]
amin:
  kernel: [default, out]
  aclnn: [aclnnAmin]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/reduce_min/op_api/aclnn_amin.cpp]
aminmax:
  kernel: [default, out]
  aclnn: [aclnnAminmax]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/reduce_min/op_api/aclnn_aminmax.cpp]
angle:
  kernel: [default, out]
  aclnn: [aclnnAngleV2]
any:
  kernel: [default, all_out, dim, out]
  delegate: [dims, dims_out]
  aclnn: [aclnnAny]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/reduce_any/op_api/aclnn_any.cpp]
arange:
  kernel: [default, out, start, start_out, start_step]
  aclnn: [aclnnArange]
argmax:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnArgMax]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/arg_max_v2/op_api/aclnn_argmax.cpp]
argmin:
  kernel: [default, out]
  aclnn: [aclnnArgMin]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/arg_min/op_api/aclnn_argmin.cpp]
argsort:
  aclnn: [aclnnSort]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, uint16, uint32, uint64]
  source: [ops-math/math/sort/op_api/aclnn_sort.cpp]
as_strided:
  kernel: [default]
as_strided_:
  kernel: [default]
as_strided_copy:
  delegate: [default, out]
as_strided_scatter:
  delegate: [default, out]
asin:
  kernel: [default, out]
  aclnn: [aclnnAsin, aclnnInplaceAsin]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/asin/op_api/aclnn_asin.cpp]
asin_:
  kernel: [default]
  aclnn: [aclnnInplaceAsin]
asinh:
  kernel: [default, out]
  aclnn: [aclnnAsinh, aclnnInplaceAsinh]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/asinh/op_api/aclnn_asinh.cpp]
asinh_:
  kernel: [default]
  aclnn: [aclnnInplaceAsinh]
atan:
  kernel: [default, out]
  aclnn: [aclnnAtan, aclnnInplaceAtan]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/atan/op_api/aclnn_atan.cpp]
atan2:
  kernel: [default, out]
  aclnn: [aclnnAtan2, aclnnInplaceAtan2]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/atan2/op_api/aclnn_atan2.cpp]
atan2_:
  kernel: [default]
  aclnn: [aclnnInplaceAtan2]
atan_:
  kernel: [default]
  aclnn: [aclnnInplaceAtan]
atanh:
  kernel: [default, out]
  aclnn: [aclnnAtanh, aclnnInplaceAtanh]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/atanh/op_api/aclnn_atanh.cpp]
atanh_:
  kernel: [default]
  aclnn: [aclnnInplaceAtanh]
avg_pool1d:
  delegate: [out]
avg_pool2d:
  kernel: [default, out]
  aclnn: [aclnnAvgPool2d]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/avg_pool3_d/op_api/aclnn_avgpool2d.cpp]
avg_pool2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnAvgPool2dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/avg_pool3_d_grad/op_api/aclnn_avgpool2d_backward.cpp]
avg_pool3d:
  kernel: [default, out]
  aclnn: [aclnnAvgPool3d]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/avg_pool3_d/op_api/aclnn_avgpool3d.cpp]
avg_pool3d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnAvgPool3dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/avg_pool3_d_grad/op_api/aclnn_avgpool3d_backward.cpp]
baddbmm:
  kernel: [default, dtype, dtype_out, out]
  aclnn: [aclnnBaddbmm]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
baddbmm_:
  kernel: [default]
  aclnn: [aclnnBaddbmm]
bartlett_window:
  kernel: [default, periodic]
  delegate: [out, periodic_out]
batch_norm_backward:
  fallback: [default]
batch_norm_backward_elemt:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnBatchNormElemtBackward]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/sync_batch_norm_backward_elemt/op_api/aclnn_batch_norm_elemt_backward.cpp]
batch_norm_backward_reduce:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnBatchNormReduceBackward]
batch_norm_elemt:
  kernel: [default, out]
  aclnn: [aclnnBatchNormElemt]
batch_norm_gather_stats:
  unsupported: [default, out]
batch_norm_gather_stats_with_counts:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnBatchNormGatherStatsWithCounts]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/sync_batch_norm_gather_stats_with_counts/op_host/op_api/aclnn_batch_norm_gather_stats_with_counts.cpp]
batch_norm_stats:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnBatchNormStats]
  dtypes:
    910A: [float16, float32]
    A2: [float16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/reduce_std_with_mean/op_api/aclnn_batch_norm_stats.cpp]
batch_norm_update_stats:
  fallback: [default, out]
bernoulli:
  kernel: [default, out, p]
  delegate: [Tensor, Tensor_out, float_out]
  aclnn: [aclnnInplaceBernoulliTensor]
bernoulli_:
  kernel: [Tensor, float]
  aclnn: [aclnnInplaceBernoulliTensor, aclnnInplaceBernoulli]
binary_cross_entropy:
  kernel: [default, out]
  aclnn: [aclnnBinaryCrossEntropy]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/binary_cross_entropy/op_api/aclnn_binary_cross_entropy.cpp]
binary_cross_entropy_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnBinaryCrossEntropyBackward]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/binary_cross_entropy_grad/op_api/aclnn_binary_cross_entropy_backward.cpp]
binary_cross_entropy_with_logits:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnBinaryCrossEntropyWithLogits]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/sigmoid_cross_entropy_with_logits_v2/op_api/aclnn_binary_cross_entropy_with_logits.cpp]
bincount:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnBincount, aclnnMax, aclnnMin]
  dtypes:
    910A: [uint8, int8, int16, int32, int64]
    310P: [uint8, int8, int16, int32, int64]
    A2: [uint8, int8, int16, int32, int64]
    "950": [uint8, int8, int16, int32, int64]
  source: [ops-math/math/bincount/op_api/aclnn_bincount.cpp, ops-math/math/reduce_max/op_api/aclnn_max.cpp, ops-math/math/reduce_min/op_api/aclnn_min.cpp]
binomial:
  fallback: [default, out]
bitwise_and:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  delegate: [Scalar_Tensor, Scalar_Tensor_out]
  aclnn: [aclnnBitwiseAndScalar, aclnnBitwiseAndTensor, aclnnInplaceBitwiseAndScalar, aclnnInplaceBitwiseAndTensor]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, uint16]
    A2: [bool, uint8, int8, int16, int32, int64, uint16]
    "950": [bool, uint8, int8, int16, int32, int64, uint16]
  source: [ops-math/math/bitwise_and/op_api/aclnn_bitwise_and_scalar.cpp, ops-math/math/bitwise_and/op_api/aclnn_bitwise_and_tensor.cpp]
bitwise_and_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceBitwiseAndScalar, aclnnInplaceBitwiseAndTensor]
bitwise_left_shift:
  kernel: [Tensor_out]
  delegate: [Scalar_Tensor, Scalar_Tensor_out, Tensor, Tensor_Scalar, Tensor_Scalar_out]
  aclnn: [aclnnLeftShift]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    "950": [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/left_shift/op_api/aclnn_left_shift.cpp]
bitwise_left_shift_:
  delegate: [Tensor, Tensor_Scalar]
  aclnn: [aclnnLeftShift]
bitwise_not:
  kernel: [default, out]
  aclnn: [aclnnBitwiseNot]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64]
    310P: [bool, uint8, int8, int16, int32, int64]
    A2: [bool, uint8, int8, int16, int32, int64]
  source: [ops-math/math/bitwise_not/op_api/aclnn_bitwise_not.cpp]
bitwise_not_:
  kernel: [default]
  aclnn: [aclnnBitwiseNot]
bitwise_or:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  delegate: [Scalar_Tensor, Scalar_Tensor_out]
  aclnn: [aclnnBitwiseOrScalar, aclnnBitwiseOrTensor]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    310P: [bool, uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/bitwise_or/op_api/aclnn_bitwise_or_scalar.cpp, ops-math/math/bitwise_or/op_api/aclnn_bitwise_or_tensor.cpp]
bitwise_or_:
  delegate: [Scalar, Tensor]
  aclnn: [aclnnBitwiseOrScalar, aclnnBitwiseOrTensor]
bitwise_right_shift:
  kernel: [Tensor_out]
  delegate: [Scalar_Tensor, Scalar_Tensor_out, Tensor, Tensor_Scalar, Tensor_Scalar_out]
  aclnn: [aclnnRightShift]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
    "950": [uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/right_shift/op_api/aclnn_right_shift.cpp]
bitwise_right_shift_:
  delegate: [Tensor, Tensor_Scalar]
  aclnn: [aclnnRightShift]
bitwise_xor:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  delegate: [Scalar_Tensor, Scalar_Tensor_out]
  aclnn: [aclnnBitwiseXorScalar, aclnnBitwiseXorTensor, aclnnInplaceBitwiseXorScalar, aclnnInplaceBitwiseXorTensor]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64]
    310P: [bool, uint8, int8, int16, int32, int64]
    A2: [bool, uint8, int8, int16, int32, int64]
    "950": [bool, uint8, int8, int16, int32, int64, uint16, uint32, uint64]
  source: [ops-math/math/bitwise_xor/op_api/aclnn_bitwise_xor_scalar.cpp, ops-math/math/bitwise_xor/op_api/aclnn_bitwise_xor_tensor.cpp]
bitwise_xor_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceBitwiseXorScalar, aclnnInplaceBitwiseXorTensor]
blackman_window:
  kernel: [default, periodic]
  delegate: [out, periodic_out]
block_diag:
  delegate: [default, out]
bmm:
  kernel: [default, dtype, dtype_out, out]
  aclnn: [aclnnBatchMatMul, aclnnBatchMatMulWeightNz, aclnnMatmul]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
bucketize:
  kernel: [Scalar, Tensor, Tensor_out]
  delegate: [Scalar_out]
  aclnn: [aclnnSearchSorted, aclnnSearchSorteds, aclnnBucketize]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [uint8, int8, int16, int32, int64, float16, float32, float64]
  source: [ops-math/math/search_sorted/op_api/aclnn_searchsorted.cpp]
cat:
  kernel: [default, out]
  aclnn: [aclnnCat]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64]
  source: [ops-math/conversion/concat_d/op_api/aclnn_cat.cpp]
cauchy:
  fallback: [default, out]
cauchy_:
  fallback: [default]
ccol_indices:
  delegate: [default]
ccol_indices_copy:
  delegate: [default, out]
ceil:
  kernel: [default, out]
  aclnn: [aclnnCeil]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/ceil/op_api/aclnn_ceil.cpp]
ceil_:
  kernel: [default]
  aclnn: [aclnnCeil]
celu:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnCelu, aclnnInplaceCelu]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/celu_v2/op_api/aclnn_celu.cpp]
celu_:
  kernel: [default]
  aclnn: [aclnnInplaceCelu]
channel_shuffle:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnChannelShuffle]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/conversion/transpose/op_api/aclnn_channel_shuffle.cpp]
cholesky:
  fallback: [default, out]
cholesky_inverse:
  fallback: [default, out]
cholesky_solve:
  delegate: [default, out]
chunk:
  delegate: [default]
clamp:
  kernel: [default, Tensor, Tensor_out, out]
  aclnn: [aclnnClamp, aclnnClampTensor]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/conversion/clip_by_value_v2/op_api/aclnn_clamp.cpp]
clamp_:
  kernel: [default, Tensor]
  aclnn: [aclnnClamp, aclnnClampTensor]
clamp_max:
  kernel: [default, Tensor, Tensor_out, out]
  aclnn: [aclnnClampMax, aclnnClampMaxTensor, aclnnInplaceClampMax, aclnnInplaceClampMaxTensor]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/conversion/clip_by_value_v2/op_api/aclnn_clamp.cpp]
clamp_max_:
  kernel: [default, Tensor]
  aclnn: [aclnnInplaceClampMax, aclnnInplaceClampMaxTensor]
clamp_min:
  kernel: [default, Tensor, Tensor_out, out]
  aclnn: [aclnnClampMin, aclnnClampMinTensor, aclnnInplaceClampMinTensor]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/conversion/clip_by_value_v2/op_api/aclnn_clamp.cpp]
clamp_min_:
  kernel: [default, Tensor]
  aclnn: [aclnnClampMin, aclnnInplaceClampMinTensor]
clone:
  kernel: [default]
  delegate: [out]
col2im:
  kernel: [default, out]
  aclnn: [aclnnIm2colBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/col2im/op_api/aclnn_im2col_backward.cpp]
col_indices:
  delegate: [default]
col_indices_copy:
  delegate: [default, out]
complex:
  kernel: [default, out]
  aclnn: [aclnnComplex]
  dtypes:
    910A: [float16, float32, float64]
    310P: [float16, float32, float64]
    A2: [float16, float32, float64]
    "950": [float16, float32, float64]
  source: [ops-math/math/complex/op_api/aclnn_complex.cpp]
conj_physical:
  fallback: [out]
conj_physical_:
  delegate: [default]
constant_pad_nd:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConstantPadNd]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/conversion/pad_v3/op_api/aclnn_constant_pad_nd.cpp]
conv_depthwise3d:
  unsupported: [default, out]
conv_tbc:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvTbc]
convolution:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvolution]
convolution_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvolutionBackward]
convolution_backward_overrideable:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvolutionBackward]
convolution_overrideable:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvolution]
copy:
  delegate: [default, out]
copy_:
  kernel: [default]
  aclnn: [aclnnCast, aclnnInplaceCopy]
copy_sparse_to_sparse:
  delegate: [default, out]
copy_sparse_to_sparse_:
  kernel: [default]
copysign:
  delegate: [Scalar, Scalar_out]
  fallback: [Tensor, out]
copysign_:
  delegate: [Scalar]
  fallback: [Tensor]
cos:
  kernel: [default, out]
  aclnn: [aclnnCos, aclnnInplaceCos]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/cos/op_api/aclnn_cos.cpp]
cos_:
  kernel: [default]
  aclnn: [aclnnInplaceCos]
cosh:
  kernel: [default, out]
  aclnn: [aclnnCosh, aclnnInplaceCosh]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/cosh/op_api/aclnn_cosh.cpp]
cosh_:
  kernel: [default]
  aclnn: [aclnnInplaceCosh]
count_nonzero:
  kernel: [default, dim_IntList]
  delegate: [dim_IntList_out, out]
  aclnn: [aclnnReduceSum]
crow_indices:
  delegate: [default]
crow_indices_copy:
  delegate: [default, out]
cudnn_affine_grid_generator:
  unsupported: [default, out]
cudnn_affine_grid_generator_backward:
  unsupported: [default, out]
cudnn_batch_norm:
  unsupported: [default, out]
cudnn_batch_norm_backward:
  unsupported: [default, out]
cudnn_convolution:
  unsupported: [default, out]
cudnn_convolution_add_relu:
  unsupported: [default, out]
cudnn_convolution_relu:
  unsupported: [default, out]
cudnn_convolution_transpose:
  unsupported: [default, out]
cudnn_grid_sampler:
  unsupported: [default, out]
cudnn_grid_sampler_backward:
  unsupported: [default, out]
cummax:
  delegate: [default, out]
cummin:
  delegate: [default, out]
cumprod:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnCumprod]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/cumprod/op_api/aclnn_cumprod.cpp]
cumprod_:
  delegate: [default]
  aclnn: [aclnnCumprod]
cumsum:
  kernel: [default, out]
  aclnn: [aclnnCumsum]
cumsum_:
  delegate: [default]
  aclnn: [aclnnCumsum]
deg2rad:
  delegate: [default, out]
deg2rad_:
  delegate: [default]
dense_dim:
  delegate: [default]
dequantize:
  kernel: [self]
  delegate: [self_out]
  unsupported: [tensors, tensors_out]
detach:
  delegate: [default]
detach_:
  delegate: [default]
detach_copy:
  delegate: [default, out]
diag_embed:
  delegate: [default, out]
diagonal:
  delegate: [default]
diagonal_backward:
  delegate: [default, out]
diagonal_copy:
  delegate: [default, out]
diagonal_scatter:
  delegate: [default, out]
digamma:
  fallback: [default, out]
digamma_:
  fallback: [default]
dist:
  delegate: [default, out]
div:
  kernel: [Scalar, Scalar_mode, Tensor, Tensor_mode, out, out_mode]
  delegate: [Scalar_mode_out, Scalar_out]
  aclnn: [aclnnDivs, aclnnDivMods, aclnnDiv, aclnnDivMod, aclnnInplaceDiv, aclnnInplaceDivMod, aclnnInplaceDivMods, aclnnInplaceDivs]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/div/op_api/aclnn_div.cpp]
div_:
  kernel: [Scalar, Scalar_mode, Tensor, Tensor_mode]
  aclnn: [aclnnInplaceDivs, aclnnInplaceDivMods, aclnnInplaceDiv, aclnnInplaceDivMod]
dot:
  kernel: [default, out]
  aclnn: [aclnnDot]
  dtypes:
    910A: [uint8, int8, int32, float16, float32]
    310P: [uint8, int8, int32, float16, float32]
    A2: [uint8, int8, int32, float16, bfloat16, float32]
    "950": [uint8, int8, int32, float16, bfloat16, float32]
  source: [ops-math/math/dot/op_api/aclnn_dot.cpp]
elu:
  kernel: [default, out]
  aclnn: [aclnnElu, aclnnInplaceElu]
  dtypes:
    910A: [float16, bfloat16, float32, float64]
    310P: [float16, bfloat16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/activation/elu/op_api/aclnn_elu.cpp]
elu_:
  kernel: [default]
  aclnn: [aclnnInplaceElu]
elu_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnEluBackward]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/elu_grad_v2/op_api/aclnn_elu_backward.cpp]
embedding:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnEmbedding]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-nn/index/embedding/op_api/aclnn_embedding.cpp]
embedding_dense_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnEmbeddingDenseBackward]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/index/embedding_dense_grad_v2/op_api/aclnn_embedding_dense_backward.cpp]
embedding_renorm:
  delegate: [default, out]
  aclnn: [aclnnEmbeddingRenorm]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/renorm/op_api/aclnn_embedding_renorm.cpp]
embedding_renorm_:
  kernel: [default]
  aclnn: [aclnnEmbeddingRenorm]
empty:
  kernel: [memory_format]
empty_like:
  kernel: [default]
  delegate: [out]
empty_permuted:
  delegate: [default, out]
empty_quantized:
  unsupported: [default, out]
empty_strided:
  kernel: [default]
  delegate: [out]
eq:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnEqScalar, aclnnEqTensor]
eq_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceEqScalar, aclnnInplaceEqTensor]
equal:
  kernel: [default]
  aclnn: [aclnnEqual]
erf:
  kernel: [default, out]
  aclnn: [aclnnErf, aclnnInplaceErf]
  dtypes:
    910A: [bool, int64, float16, float32, float64]
    A2: [bool, int64, float16, bfloat16, float32, float64]
    "950": [bool, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/erf/op_api/aclnn_erf.cpp]
erf_:
  kernel: [default]
  aclnn: [aclnnInplaceErf]
erfc:
  kernel: [default, out]
  aclnn: [aclnnErfc, aclnnInplaceErfc]
  dtypes:
    910A: [bool, int64, float16, float32, float64]
    310P: [bool, int64, float16, float32, float64]
    A2: [bool, int64, float16, bfloat16, float32, float64]
    "950": [bool, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/erfc/op_api/aclnn_erfc.cpp]
erfc_:
  kernel: [default]
  aclnn: [aclnnInplaceErfc]
erfinv:
  kernel: [default, out]
  aclnn: [aclnnErfinv, aclnnInplaceErfinv]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/activation/erfinv/op_api/aclnn_erfinv.cpp]
erfinv_:
  kernel: [default]
  aclnn: [aclnnInplaceErfinv]
exp:
  kernel: [default, out]
  aclnn: [aclnnExp, aclnnInplaceExp]
  dtypes:
    A2: [bool, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/exp/op_api/aclnn_exp.cpp]
exp2:
  kernel: [default, out]
  aclnn: [aclnnExp2, aclnnInplaceExp2]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/pow/op_api/aclnn_exp2.cpp]
exp2_:
  kernel: [default]
  aclnn: [aclnnInplaceExp2]
exp_:
  kernel: [default]
  aclnn: [aclnnInplaceExp]
expand:
  delegate: [default]
expand_copy:
  delegate: [default, out]
expm1:
  kernel: [default, out]
  aclnn: [aclnnExpm1, aclnnInplaceExpm1]
  dtypes:
    910A: [bool, int64, float16, float32]
    310P: [bool, int64, float16, float32]
    A2: [bool, int64, float16, bfloat16, float32]
    "950": [bool, int64, float16, bfloat16, float32]
  source: [ops-math/math/expm1/op_api/aclnn_expm1.cpp]
expm1_:
  kernel: [default]
  aclnn: [aclnnInplaceExpm1]
exponential:
  delegate: [default, out]
  aclnn: [aclnnInplaceDiv, aclnnInplaceDivs, aclnnInplaceLog, aclnnInplaceMul, aclnnInplaceMuls, aclnnInplaceSub, aclnnInplaceSubs, aclnnSimThreadExponential]
exponential_:
  kernel: [default]
  aclnn: [aclnnInplaceDiv, aclnnInplaceDivs, aclnnInplaceLog, aclnnInplaceMul, aclnnInplaceMuls, aclnnInplaceSub, aclnnInplaceSubs, aclnnSimThreadExponential]
eye:
  kernel: [default, m, m_out, out]
  aclnn: [aclnnEye]
fake_quantize_per_channel_affine_cachemask:
  fallback: [default, out]
fake_quantize_per_tensor_affine_cachemask:
  fallback: [default, out]
fft_fftfreq:
  delegate: [default, out]
fft_fftshift:
  aclnn: [aclnnRoll]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, complex64, uint32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, complex64, uint32]
  source: [op-plugin/op_plugin/ops/opapi/FFTShiftKernelNpuOpApi.cpp, ops-math/conversion/roll/op_api/aclnn_roll.cpp]
fft_ifftshift:
  aclnn: [aclnnRoll]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, complex64, uint32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, complex64, uint32]
  source: [op-plugin/op_plugin/ops/opapi/FFTShiftKernelNpuOpApi.cpp, ops-math/conversion/roll/op_api/aclnn_roll.cpp]
fft_rfftfreq:
  delegate: [default, out]
fill:
  delegate: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnInplaceFillScalar, aclnnInplaceFillTensor]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
  source: [ops-math/conversion/fill/op_api/aclnn_fill_scalar.cpp, ops-math/conversion/fill/op_api/aclnn_fill_tensor.cpp]
fill_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceFillScalar, aclnnInplaceFillTensor]
fill_diagonal:
  aclnn: [aclnnInplaceFillDiagonal]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64]
  source: [ops-math/conversion/fill_diagonal_v2/op_host/op_api/aclnn_fill_diagonal.cpp]
flip:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnFlip]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-nn/index/reverse_v2/op_api/aclnn_flip.cpp]
floor:
  kernel: [default, out]
  aclnn: [aclnnFloor, aclnnInplaceFloor]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/floor/op_api/aclnn_floor.cpp]
floor_:
  kernel: [default]
  aclnn: [aclnnInplaceFloor]
floor_divide:
  kernel: [default, Scalar, out]
  delegate: [Scalar_out]
  aclnn: [aclnnFloorDivide, aclnnFloorDivides, aclnnInplaceFloorDivide, aclnnInplaceFloorDivides]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/floor_div/op_api/aclnn_floor_divide.cpp]
floor_divide_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceFloorDivides, aclnnInplaceFloorDivide]
fmax:
  fallback: [default, out]
fmin:
  fallback: [default, out]
fmod:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnFmodScalar, aclnnFmodTensor, aclnnInplaceFmodScalar, aclnnInplaceFmodTensor]
  dtypes:
    A2: [uint8, int8, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/mod/op_api/aclnn_fmod_scalar.cpp, ops-math/math/mod/op_api/aclnn_fmod_tensor.cpp]
fmod_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceFmodScalar, aclnnInplaceFmodTensor]
frac:
  kernel: [default, out]
  aclnn: [aclnnFrac, aclnnInplaceFrac]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-math/math/sub/op_api/aclnn_frac.cpp]
frac_:
  kernel: [default]
  aclnn: [aclnnInplaceFrac]
fractional_max_pool2d:
  fallback: [default, output]
fractional_max_pool2d_backward:
  fallback: [default, grad_input]
fractional_max_pool3d:
  fallback: [default, output]
fractional_max_pool3d_backward:
  fallback: [default, grad_input]
frexp:
  delegate: [Tensor]
  fallback: [Tensor_out]
from_file:
  fallback: [default, out]
full:
  kernel: [default, out]
full_like:
  delegate: [default, out]
gather:
  kernel: [default, out]
  aclnn: [aclnnGather]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-nn/index/gather_elements_v2/op_host/op_api/aclnn_gather.cpp]
gcd:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnGcd]
gcd_:
  delegate: [default]
  aclnn: [aclnnGcd]
ge:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnGeScalar, aclnnGeTensor, aclnnLessScalar]
ge_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceGeScalar, aclnnInplaceGeTensor]
gelu:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnGelu, aclnnGeluV2]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/gelu/op_api/aclnn_gelu.cpp, ops-nn/activation/gelu_v2/op_api/aclnn_gelu_v2.cpp]
gelu_:
  delegate: [default]
  aclnn: [aclnnGelu, aclnnGeluV2]
gelu_backward:
  kernel: [default]
  fallback: [grad_input]
  aclnn: [aclnnGeluBackward, aclnnGeluBackwardV2]
geometric:
  fallback: [default, out]
geometric_:
  fallback: [default]
geqrf:
  fallback: [default, a]
glu:
  kernel: [default, out]
  aclnn: [aclnnGlu]
  dtypes:
    910A: [float16, float32, float64]
    310P: [float16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/activation/glu/op_host/op_api/aclnn_glu.cpp]
glu_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnGluBackward]
glu_backward_jvp:
  fallback: [default, out]
glu_jvp:
  fallback: [default, out]
grid_sampler_2d:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnGridSampler2D]
  dtypes:
    910A: [float16, bfloat16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-cv/image/grid_sample/op_api/aclnn_grid_sampler2d.cpp]
grid_sampler_2d_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnGridSampler2DBackward]
grid_sampler_3d:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnGridSampler3D]
  dtypes:
    910A: [float16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-cv/image/grid_sample/op_api/aclnn_grid_sampler3d.cpp]
grid_sampler_3d_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnGridSampler3DBackward]
gt:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnGtScalar, aclnnGtTensor, aclnnLtScalar]
gt_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceGtScalar, aclnnInplaceGtTensor]
hamming_window:
  kernel: [default, periodic, periodic_alpha, periodic_alpha_beta]
  delegate: [out, periodic_alpha_beta_out, periodic_alpha_out, periodic_out]
hann_window:
  kernel: [default, periodic]
  delegate: [out, periodic_out]
hardshrink:
  kernel: [default, out]
  aclnn: [aclnnHardshrink]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
  source: [ops-nn/activation/hard_shrink/op_api/aclnn_hardshrink.cpp]
hardshrink_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnHardshrinkBackward]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/hard_shrink_grad/op_api/aclnn_hardshrink_backward.cpp]
hardsigmoid:
  kernel: [default, out]
  aclnn: [aclnnHardsigmoid, aclnnInplaceHardsigmoid]
  dtypes:
    910A: [int32, float16, float32]
    A2: [int32, float16, bfloat16, float32]
    "950": [int32, float16, bfloat16, float32]
  source: [ops-nn/activation/hard_sigmoid/op_api/aclnn_hardsigmoid.cpp]
hardsigmoid_:
  kernel: [default]
  aclnn: [aclnnInplaceHardsigmoid]
hardsigmoid_backward:
  kernel: [default]
  fallback: [grad_input]
  aclnn: [aclnnHardsigmoidBackward]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/hard_sigmoid_grad/op_api/aclnn_hardsigmoid_backward.cpp]
hardswish:
  kernel: [default, out]
  aclnn: [aclnnHardswish, aclnnInplaceHardswish]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/hard_swish/op_host/op_api/aclnn_hardswish.cpp]
hardswish_:
  kernel: [default]
  aclnn: [aclnnInplaceHardswish]
hardswish_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnHardswishBackward, aclnnHardswishBackwardV2, aclnnInplaceFillScalar, aclnnInplaceFillTensor]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/hard_swish_grad_v2/op_host/op_api/aclnn_hardswish_backward_v2.cpp]
hardtanh:
  kernel: [default, out]
  aclnn: [aclnnHardtanh, aclnnInplaceHardtanh]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/conversion/clip_by_value_v2/op_api/aclnn_hardtanh.cpp]
hardtanh_:
  kernel: [default]
  aclnn: [aclnnInplaceHardtanh]
hardtanh_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnHardtanhBackward]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/hardtanh_grad/op_api/aclnn_hardtanh_backward.cpp]
hash_tensor:
  fallback: [default, out]
heaviside:
  fallback: [default, out]
heaviside_:
  fallback: [default]
histc:
  kernel: [default, out]
  aclnn: [aclnnHistc]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32]
    310P: [uint8, int8, int16, int32, int64, float16, float32]
    A2: [uint8, int8, int16, int32, int64, float16, float32]
    "950": [uint8, int8, int16, int32, int64, float16, float32]
  source: [ops-math/math/histogram_v2/op_api/aclnn_histc.cpp]
histogram:
  fallback: [bin_ct, bin_ct_out, bins_tensor, bins_tensor_out]
hspmm:
  unsupported: [default, out]
huber_loss:
  fallback: [default, out]
huber_loss_backward:
  delegate: [default]
  fallback: [out]
hypot:
  fallback: [default, out]
hypot_:
  fallback: [default]
i0:
  fallback: [default, out]
i0_:
  fallback: [default]
igamma:
  fallback: [default, out]
igamma_:
  fallback: [default]
igammac:
  fallback: [default, out]
igammac_:
  fallback: [default]
im2col:
  kernel: [default, out]
  aclnn: [aclnnIm2col]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex32, complex64, uint16, uint32, uint64]
  source: [ops-math/conversion/im2col/op_api/aclnn_im2col.cpp]
index:
  kernel: [Tensor]
  fallback: [Tensor_out]
  aclnn: [aclnnIndex]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64]
  source: [ops-nn/index/index/op_api/aclnn_index.cpp]
index_add:
  kernel: [default, out]
  aclnn: [aclnnIndexAdd]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-nn/index/inplace_scatter_add/op_host/op_api/aclnn_index_add.cpp]
index_add_:
  delegate: [default]
  aclnn: [aclnnIndexAdd]
index_copy:
  kernel: [default, out]
  aclnn: [aclnnIndexCopy, aclnnInplaceIndexCopy]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint32, uint64]
  source: [ops-nn/index/scatter_update/op_api/aclnn_index_copy.cpp]
index_copy_:
  kernel: [default]
  aclnn: [aclnnInplaceIndexCopy]
index_fill:
  kernel: [int_Scalar, int_Tensor]
  delegate: [int_Scalar_out, int_Tensor_out]
  aclnn: [aclnnIndexFill, aclnnIndexFillTensor]
  dtypes:
    A2: [bool, int32, int64, float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-nn/index/index_fill_d/op_api/aclnn_index_fill.cpp]
index_fill_:
  kernel: [int_Scalar, int_Tensor]
  aclnn: [aclnnInplaceIndexFill, aclnnInplaceIndexFillTensor]
index_put:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnIndexPutImpl]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-nn/index/index_put_v2/op_api/aclnn_index_put_impl.cpp]
index_put_:
  kernel: [default]
  aclnn: [aclnnIndexPutImpl]
index_reduce:
  fallback: [default, out]
index_reduce_:
  fallback: [default]
index_select:
  kernel: [default, out]
  aclnn: [aclnnIndexSelect]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
  source: [ops-nn/index/gather_v2/op_api/aclnn_index_select.cpp]
indices:
  delegate: [default]
indices_copy:
  delegate: [default, out]
int_repr:
  kernel: [default]
  delegate: [out]
inverse:
  aclnn: [aclnnInverse]
  dtypes:
    A2: [float16, float32, float64, complex64, complex128]
    "950": [float16, float32, float64, complex64, complex128]
  source: [ops-nn/index/matrix_inverse/op_host/op_api/aclnn_inverse.cpp]
is_coalesced:
  delegate: [default]
is_pinned:
  kernel: [default]
is_same_size:
  delegate: [default]
is_set_to:
  kernel: [default]
isclose:
  aclnn: [aclnnIsClose]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/is_close/op_api/aclnn_isclose.cpp]
isfinite:
  aclnn: [aclnnIsFinite]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/is_finite/op_api/aclnn_is_finite.cpp]
isin:
  kernel: [Scalar_Tensor_out, Tensor_Scalar, Tensor_Scalar_out, Tensor_Tensor, Tensor_Tensor_out]
  delegate: [Scalar_Tensor]
  aclnn: [aclnnIsInScalarTensor, aclnnIsInTensorScalar]
isinf:
  delegate: [default, out]
isnan:
  kernel: [default]
  delegate: [out]
isneginf:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnIsNegInf]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/is_neg_inf/op_api/aclnn_isneginf.cpp]
isposinf:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnIsPosInf]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/is_pos_inf/op_api/aclnn_isposinf.cpp]
kaiser_window:
  delegate: [default, beta, beta_out, out, periodic, periodic_out]
kl_div:
  aclnn: [aclnnKlDiv]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/kl_div_v2/op_api/aclnn_kl_div.cpp]
kthvalue:
  kernel: [default, values]
  aclnn: [aclnnKthvalue]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32]
    310P: [uint8, int8, int16, int32, int64, float16, float32]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, uint16, uint32, uint64]
  source: [ops-nn/index/gather_v2/op_api/aclnn_kthvalue.cpp]
lcm:
  fallback: [default, out]
lcm_:
  fallback: [default]
ldexp:
  delegate: [Tensor, out]
ldexp_:
  delegate: [default]
le:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnLeScalar, aclnnGeScalar, aclnnLeTensor, aclnnInplaceLeScalar, aclnnInplaceLeTensor]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16]
  source: [ops-math/math/less_equal/op_api/aclnn_le_scalar.cpp, ops-math/math/less_equal/op_api/aclnn_le_tensor.cpp]
le_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceLeScalar, aclnnInplaceLeTensor]
leaky_relu:
  kernel: [default, out]
  aclnn: [aclnnLeakyRelu, aclnnInplaceLeakyRelu]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/activation/leaky_relu/op_api/aclnn_leaky_relu.cpp]
leaky_relu_:
  kernel: [default]
  aclnn: [aclnnInplaceLeakyRelu]
leaky_relu_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnLeakyReluBackward]
  dtypes:
    910A: [float16, float32, float64]
    310P: [float16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/activation/leaky_relu_grad/op_api/aclnn_leaky_relu_backward.cpp]
lerp:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnLerps, aclnnLerp, aclnnInplaceLerp, aclnnInplaceLerps]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/lerp/op_api/aclnn_lerp_scalar.cpp, ops-math/math/lerp/op_api/aclnn_lerp_tensor.cpp]
lerp_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceLerps, aclnnInplaceLerp]
lgamma:
  fallback: [default, out]
lgamma_:
  fallback: [default]
lift:
  delegate: [default, out]
lift_fresh:
  delegate: [default]
lift_fresh_copy:
  delegate: [default, out]
linalg__powsum:
  delegate: [default]
linalg_cholesky:
  aclnn: [aclnnLinalgCholesky]
  dtypes:
    A2: [float16, bfloat16, float32]
  source: [ops-math/math/cholesky/op_api/aclnn_linalg_cholesky.cpp]
linalg_cholesky_ex:
  fallback: [default, L]
linalg_cross:
  kernel: [default, out]
  aclnn: [aclnnLinalgCross]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/cross/op_api/aclnn_linalg_cross.cpp]
linalg_eig:
  fallback: [default, out]
linalg_eigvals:
  fallback: [out]
linalg_householder_product:
  fallback: [default, out]
linalg_inv_ex:
  fallback: [default, inverse]
linalg_ldl_factor_ex:
  fallback: [default, out]
linalg_ldl_solve:
  fallback: [default, out]
linalg_lstsq:
  delegate: [default]
  fallback: [out]
linalg_lu:
  fallback: [default, out]
linalg_lu_factor_ex:
  fallback: [default, out]
linalg_lu_solve:
  fallback: [default, out]
linalg_matrix_exp:
  fallback: [default, out]
linalg_pinv:
  delegate: [atol_rtol_tensor, atol_rtol_tensor_out]
linalg_qr:
  kernel: [default, out]
  aclnn: [aclnnLinalgQr]
  dtypes:
    910A: [float16, float32, float64, complex64, complex128]
    A2: [float16, float32, float64, complex64, complex128]
  source: [ops-math/math/qr/op_api/aclnn_linalg_qr.cpp]
linalg_solve_triangular:
  kernel: [default, out]
  aclnn: [aclnnTriangularSolve]
linalg_vector_norm:
  kernel: [default, out]
  aclnn: [aclnnLinalgVectorNorm]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/lp_norm_v2/op_api/aclnn_linalg_vector_norm.cpp]
linear:
  delegate: [default, out]
linear_backward:
  unsupported: [default, out]
linspace:
  kernel: [default, out]
  delegate: [Scalar_Tensor, Scalar_Tensor_out, Tensor_Scalar, Tensor_Scalar_out, Tensor_Tensor, Tensor_Tensor_out]
  aclnn: [aclnnLinspace]
log:
  kernel: [default, out]
  aclnn: [aclnnLog, aclnnInplaceLog]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/log/op_api/aclnn_log.cpp]
log10:
  kernel: [default, out]
  aclnn: [aclnnLog10, aclnnInplaceLog10]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/log/op_api/aclnn_log10.cpp]
log10_:
  kernel: [default]
  aclnn: [aclnnInplaceLog10]
log1p:
  kernel: [default, out]
  aclnn: [aclnnLog1p, aclnnInplaceLog1p]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/log1p/op_api/aclnn_log1p.cpp]
log1p_:
  kernel: [default]
  aclnn: [aclnnInplaceLog1p]
log2:
  kernel: [default, out]
  aclnn: [aclnnLog2, aclnnInplaceLog2]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/log/op_api/aclnn_log2.cpp]
log2_:
  kernel: [default]
  aclnn: [aclnnInplaceLog2]
log_:
  kernel: [default]
  aclnn: [aclnnInplaceLog]
log_normal:
  fallback: [default, out]
log_normal_:
  fallback: [default]
log_sigmoid_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnLogSigmoidBackward]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/logsigmoid_grad/op_api/aclnn_logsigmoid_backward.cpp]
log_sigmoid_forward:
  kernel: [default, output]
  aclnn: [aclnnLogSigmoidForward]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/log_sigmoid/op_api/aclnn_logsigmoid.cpp]
log_softmax:
  delegate: [int_out]
logaddexp:
  kernel: [default, out]
  aclnn: [aclnnLogAddExp]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/log_add_exp/op_api/aclnn_logaddexp.cpp]
logaddexp2:
  kernel: [default, out]
  aclnn: [aclnnLogAddExp2]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/log_add_exp/op_api/aclnn_logaddexp2.cpp]
logcumsumexp:
  delegate: [default, out]
logical_and:
  kernel: [default, out]
  aclnn: [aclnnLogicalAnd, aclnnInplaceLogicalAnd]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/logical_and/op_api/aclnn_logical_and.cpp]
logical_and_:
  kernel: [default]
  aclnn: [aclnnInplaceLogicalAnd]
logical_not:
  kernel: [default, out]
  aclnn: [aclnnLogicalNot, aclnnInplaceLogicalNot]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/logical_not/op_api/aclnn_logical_not.cpp]
logical_not_:
  kernel: [default]
  aclnn: [aclnnInplaceLogicalNot]
logical_or:
  kernel: [default, out]
  aclnn: [aclnnLogicalOr, aclnnInplaceLogicalOr]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/logical_or/op_api/aclnn_logical_or.cpp]
logical_or_:
  kernel: [default]
  aclnn: [aclnnInplaceLogicalOr]
logical_xor:
  kernel: [default, out]
  aclnn: [aclnnLogicalXor]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/not_equal/op_api/aclnn_logical_xor.cpp]
logical_xor_:
  delegate: [default]
logit:
  kernel: [default, out]
  aclnn: [aclnnLogit]
logit_:
  kernel: [default]
logit_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnLogitGrad]
logspace:
  kernel: [out]
  delegate: [default, Scalar_Tensor, Scalar_Tensor_out, Tensor_Scalar, Tensor_Scalar_out, Tensor_Tensor, Tensor_Tensor_out]
  aclnn: [aclnnLogSpace]
logsumexp:
  kernel: [default, out]
  aclnn: [aclnnLogSumExp]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-math/math/reduce_log_sum_exp/op_api/aclnn_logsumexp.cpp]
lstm_mps_backward:
  unsupported: [default, out]
lt:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnLtScalar, aclnnGtScalar, aclnnLtTensor, aclnnInplaceLtScalar, aclnnInplaceLtTensor]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/less/op_api/aclnn_lt_scalar.cpp, ops-math/math/less/op_api/aclnn_lt_tensor.cpp]
lt_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceLtScalar, aclnnInplaceLtTensor]
lu_unpack:
  fallback: [default, out]
masked_fill:
  delegate: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnInplaceMaskedFillScalar, aclnnInplaceMaskedFillTensor]
  dtypes:
    910A: [bool, int8, int32, int64, float16, float32]
    A2: [bool, int8, int32, int64, float16, bfloat16, float32]
    "950": [bool, int8, int32, int64, float16, bfloat16, float32]
  source: [ops-math/conversion/masked_fill/op_api/aclnn_masked_fill_scalar.cpp, ops-math/conversion/masked_fill/op_api/aclnn_masked_fill_tensor.cpp]
masked_fill_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceMaskedFillScalar, aclnnInplaceMaskedFillTensor]
masked_scatter:
  delegate: [default, out]
  aclnn: [aclnnInplaceMaskedScatter]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-nn/index/masked_scatter/op_api/aclnn_masked_scatter.cpp]
masked_scatter_:
  kernel: [default]
  aclnn: [aclnnInplaceMaskedScatter]
masked_scatter_backward:
  delegate: [default]
masked_select:
  kernel: [default, out]
  aclnn: [aclnnMaskedSelect]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/conversion/masked_select_v3/op_api/aclnn_masked_select.cpp]
matmul:
  kernel: [default, out]
  aclnn: [aclnnMatmul, aclnnMatmulWeightNz]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
matmul_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnMatmul]
max:
  kernel: [default, dim, dim_max]
  fallback: [unary_out]
  aclnn: [aclnnMax, aclnnMaxDim, aclnnMaximum]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/arg_max_with_value/op_api/aclnn_max_dim.cpp, ops-math/math/maximum/op_api/aclnn_maximum.cpp, ops-math/math/reduce_max/op_api/aclnn_max.cpp]
max_pool2d:
  delegate: [default]
max_pool2d_backward:
  unsupported: [default, out]
max_pool2d_with_indices:
  kernel: [default, out]
  aclnn: [aclnnMaxPool2dWithIndices, aclnnMaxPool2dWithMask]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/max_pool3d_with_argmax_v2/op_api/aclnn_max_pool2d_with_indices.cpp]
max_pool2d_with_indices_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnMaxPool2dWithIndicesBackward, aclnnMaxPool2dWithMaskBackward]
max_pool3d_with_indices:
  kernel: [default, out]
  aclnn: [aclnnMaxPool3dWithArgmax]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/max_pool3d_with_argmax_v2/op_api/aclnn_max_pool3d_with_argmax.cpp]
max_pool3d_with_indices_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnMaxPool3dWithArgmaxBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/pooling/max_pool3d_grad_with_argmax/op_api/aclnn_max_pool3d_with_argmax_backward.cpp]
max_unpool2d:
  kernel: [default, out]
  aclnn: [aclnnMaxUnpool2d]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, float32, float64]
  source: [ops-nn/index/scatter_elements/op_api/aclnn_max_unpool2d.cpp]
max_unpool3d:
  kernel: [default, out]
  aclnn: [aclnnMaxUnpool3d]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, float32, float64]
  source: [ops-nn/index/scatter_elements/op_api/aclnn_max_unpool3d.cpp]
maximum:
  kernel: [default, out]
  aclnn: [aclnnMaximum]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/maximum/op_api/aclnn_maximum.cpp]
mean:
  kernel: [default, dim, out]
  delegate: [dtype_out]
  aclnn: [aclnnMean]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/reduce_mean/op_api/aclnn_mean.cpp]
median:
  kernel: [default, dim, dim_values]
  delegate: [out]
  aclnn: [aclnnMedian, aclnnMedianDim]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/index/gather_v2/op_api/aclnn_median.cpp]
min:
  kernel: [default, dim, dim_min]
  fallback: [unary_out]
  aclnn: [aclnnMin, aclnnMinDim, aclnnMinimum]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/arg_min_with_value/op_api/aclnn_min_dim.cpp, ops-math/math/minimum/op_api/aclnn_minimum.cpp, ops-math/math/reduce_min/op_api/aclnn_min.cpp]
minimum:
  kernel: [default, out]
  aclnn: [aclnnMinimum]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/minimum/op_api/aclnn_minimum.cpp]
miopen_batch_norm:
  unsupported: [default, out]
miopen_batch_norm_backward:
  unsupported: [default, out]
miopen_convolution:
  unsupported: [default, out]
miopen_convolution_add_relu:
  unsupported: [default]
miopen_convolution_relu:
  unsupported: [default]
miopen_convolution_transpose:
  unsupported: [default, out]
miopen_ctc_loss:
  unsupported: [default, Tensor, out]
miopen_depthwise_convolution:
  unsupported: [default, out]
miopen_rnn:
  unsupported: [default, out]
miopen_rnn_backward:
  unsupported: [default, out]
mish:
  kernel: [default, out]
  aclnn: [aclnnMish, aclnnInplaceMish]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/mish/op_api/aclnn_mish.cpp]
mish_:
  kernel: [default]
  aclnn: [aclnnInplaceMish]
mish_backward:
  kernel: [default]
  aclnn: [aclnnMishBackward]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/mish_grad/op_api/aclnn_mish_backward.cpp]
mkldnn_adaptive_avg_pool2d:
  unsupported: [default, out]
mkldnn_adaptive_avg_pool2d_backward:
  unsupported: [default, out]
mkldnn_convolution:
  delegate: [default, out]
mkldnn_linear:
  unsupported: [default, out]
mkldnn_linear_backward:
  unsupported: [default, out]
mkldnn_linear_backward_input:
  unsupported: [default, out]
mkldnn_linear_backward_weights:
  unsupported: [default, out]
mkldnn_max_pool2d:
  unsupported: [default, out]
mkldnn_max_pool2d_backward:
  unsupported: [default, out]
mkldnn_max_pool3d:
  unsupported: [default, out]
mkldnn_max_pool3d_backward:
  unsupported: [default, out]
mkldnn_reorder_conv2d_weight:
  unsupported: [default, out]
mkldnn_reorder_conv3d_weight:
  unsupported: [default, out]
mkldnn_rnn_layer:
  fallback: [default, out]
mkldnn_rnn_layer_backward:
  fallback: [default, out]
mm:
  kernel: [default, dtype, dtype_out, out]
  aclnn: [aclnnMatmulWeightNz, aclnnMm]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
mode:
  delegate: [values]
  fallback: [default]
mps_convolution_backward:
  unsupported: [default, out]
mps_convolution_transpose_backward:
  unsupported: [default, out]
mse_loss:
  kernel: [default, out]
  aclnn: [aclnnMseLoss]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/mse_loss/op_api/aclnn_mse_loss.cpp]
mse_loss_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnMseLossBackward]
mul:
  kernel: [Scalar, Tensor, out]
  delegate: [Scalar_out]
  aclnn: [aclnnMuls, aclnnMul, aclnnInplaceMul, aclnnInplaceMuls]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/mul/op_api/aclnn_mul.cpp]
mul_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceMuls, aclnnInplaceMul]
multi_margin_loss:
  fallback: [default, out]
multi_margin_loss_backward:
  fallback: [default, grad_input]
multilabel_margin_loss_backward:
  fallback: [default, grad_input]
multilabel_margin_loss_forward:
  kernel: [default, output]
  aclnn: [aclnnMultilabelMarginLoss]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/multilabel_margin_loss/op_api/aclnn_multilabel_margin_loss.cpp]
multinomial:
  kernel: [default, out]
  aclnn: [aclnnMultinomial, aclnnMultinomialTensor]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-math/random/stateless_sample_multinomial/op_api/aclnn_multinomial.cpp]
mv:
  kernel: [default, out]
  aclnn: [aclnnMv]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/matmul/common/op_host/op_api/matmul_util.cpp]
mvlgamma:
  delegate: [default]
  fallback: [out]
mvlgamma_:
  delegate: [default]
nan_to_num:
  kernel: [default, out]
  aclnn: [aclnnNanToNum, aclnnInplaceNanToNum]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-math/math/nan_to_num/op_api/aclnn_nan_to_num.cpp]
nan_to_num_:
  kernel: [default]
  aclnn: [aclnnInplaceNanToNum]
nanmean:
  aclnn: [aclnnReduceNansum]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/reduce_nansum/op_api/aclnn_reduce_nansum.cpp]
nanmedian:
  kernel: [default, dim]
  delegate: [out]
  fallback: [dim_values]
  aclnn: [aclnnNanMedian, aclnnNanMedianDim]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/index/gather_v2/op_api/aclnn_median.cpp]
nansum:
  kernel: [default, out]
  aclnn: [aclnnReduceNansum]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-math/math/reduce_nansum/op_api/aclnn_reduce_nansum.cpp]
narrow:
  delegate: [default]
narrow_copy:
  delegate: [default]
  fallback: [out]
native_batch_norm:
  kernel: [default, out]
  aclnn: [aclnnBatchNorm]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/batch_norm_v3/op_host/op_api/aclnn_batch_norm.cpp]
native_batch_norm_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnBatchNormBackward]
  dtypes:
    910A: [float16, bfloat16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/batch_norm_grad_v3/op_host/op_api/aclnn_batch_norm_backward.cpp]
native_channel_shuffle:
  delegate: [default]
native_dropout:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnDropoutDoMask, aclnnDropoutGenMaskV2, aclnnDropoutGenMaskV2Tensor, aclnnDropoutV3]
native_dropout_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnDropoutDoMask]
native_group_norm:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnGroupNorm]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/group_norm/op_host/op_api/aclnn_group_norm.cpp]
native_group_norm_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnGroupNormBackward]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/group_norm_grad/op_host/op_api/aclnn_group_norm_backward.cpp]
native_layer_norm:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnFastLayerNorm, aclnnLayerNorm]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/layer_norm_v4/op_host/op_api/aclnn_fast_layer_norm.cpp, ops-nn/norm/layer_norm_v4/op_host/op_api/aclnn_layer_norm.cpp]
native_layer_norm_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnLayerNormBackward]
  dtypes:
    910A: [float16, bfloat16, float32]
    310P: [float16, bfloat16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/layer_norm_grad_v3/op_host/op_api/aclnn_layer_norm_backward.cpp]
native_norm:
  kernel: [default, ScalarOpt_dim_dtype]
  delegate: [ScalarOpt_dim_dtype_out, out]
ne:
  kernel: [Scalar, Scalar_out, Tensor, Tensor_out]
  aclnn: [aclnnNeScalar, aclnnNeTensor, aclnnInplaceNeScalar, aclnnInplaceNeTensor]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint64]
  source: [ops-math/math/not_equal/op_api/aclnn_ne_scalar.cpp, ops-math/math/not_equal/op_api/aclnn_ne_tensor.cpp]
ne_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceNeScalar, aclnnInplaceNeTensor]
neg:
  kernel: [default, out]
  aclnn: [aclnnNeg]
  dtypes:
    910A: [int8, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [int8, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [int8, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/neg/op_api/aclnn_neg.cpp]
neg_:
  kernel: [default]
  aclnn: [aclnnNeg]
new_empty:
  delegate: [default, out]
new_empty_strided:
  kernel: [default]
  delegate: [out]
new_full:
  delegate: [default, out]
new_ones:
  delegate: [default, out]
new_zeros:
  delegate: [default, out]
nextafter:
  fallback: [default, out]
nextafter_:
  fallback: [default]
nll_loss2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnNLLLoss2dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/nll_loss_grad/op_api/aclnn_nll_loss2d_backward.cpp]
nll_loss2d_forward:
  kernel: [default, output]
  aclnn: [aclnnNLLLoss2d]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/nll_loss/op_api/aclnn_nll_loss2d.cpp]
nll_loss_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnNLLLossBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/nll_loss_grad/op_api/aclnn_nll_loss_backward.cpp]
nll_loss_forward:
  kernel: [default, output]
  aclnn: [aclnnNLLLoss]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/nll_loss/op_api/aclnn_nll_loss.cpp]
nonzero:
  kernel: [default, out]
  aclnn: [aclnnNonzero]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-nn/index/non_zero/op_api/aclnn_nonzero.cpp]
nonzero_static:
  fallback: [default, out]
norm:
  kernel: [Scalar, ScalarOpt_dim, ScalarOpt_dim_dtype, ScalarOpt_dtype, dtype_out, out]
  delegate: [ScalarOpt_dtype_out, Scalar_out]
  aclnn: [aclnnNorm]
  dtypes:
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/lp_norm_v2/op_api/aclnn_norm.cpp]
normal:
  kernel: [Tensor_Tensor, Tensor_Tensor_out, Tensor_float, Tensor_float_out, float_Tensor, float_Tensor_out, float_float, float_float_out]
  delegate: [out]
  aclnn: [aclnnNormalTensorTensor, aclnnNormalTensorFloat, aclnnNormalFloatTensor, aclnnNormalFloatFloat]
normal_:
  kernel: [default]
  aclnn: [aclnnInplaceNormal, aclnnInplaceNormalTensor]
normal_functional:
  delegate: [default]
ones:
  kernel: [default, out]
  aclnn: [aclnnInplaceOne]
ones_like:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnInplaceOne]
ormqr:
  fallback: [default, out]
permute:
  delegate: [default]
permute_copy:
  delegate: [default, out]
pixel_shuffle:
  delegate: [default, out]
pixel_unshuffle:
  delegate: [default, out]
poisson:
  fallback: [default, out]
polar:
  kernel: [default, out]
  aclnn: [aclnnPolar]
  dtypes:
    310P: [float32]
    A2: [float32]
    "950": [float32]
  source: [ops-math/math/polar/op_api/aclnn_polar.cpp]
polygamma:
  fallback: [default, out]
polygamma_:
  delegate: [default]
pow:
  kernel: [Scalar, Scalar_out, Tensor_Scalar, Tensor_Scalar_out, Tensor_Tensor, Tensor_Tensor_out]
  aclnn: [aclnnPowScalarTensor, aclnnPowTensorScalar, aclnnPowTensorTensor, aclnnInplacePowTensorScalar, aclnnInplacePowTensorTensor]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/pow/op_api/aclnn_pow.cpp, ops-math/math/pow/op_api/aclnn_pow_tensor_tensor.cpp]
pow_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplacePowTensorScalar, aclnnInplacePowTensorTensor]
prod:
  kernel: [default, dim_int, int_out]
  delegate: [out]
  aclnn: [aclnnProd, aclnnProdDim]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/reduce_prod/op_api/aclnn_prod.cpp]
put:
  delegate: [default, out]
  aclnn: [aclnnInplacePut]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-nn/index/scatter_nd_update/op_api/aclnn_put.cpp]
put_:
  kernel: [default]
  aclnn: [aclnnInplacePut]
q_per_channel_axis:
  kernel: [default]
q_per_channel_scales:
  kernel: [default]
  delegate: [out]
q_per_channel_zero_points:
  kernel: [default]
  delegate: [out]
q_scale:
  kernel: [default]
q_zero_point:
  kernel: [default]
qscheme:
  kernel: [default]
quantize_per_channel:
  kernel: [default]
  delegate: [out]
quantize_per_tensor:
  kernel: [default]
  delegate: [out]
  fallback: [tensor_qparams, tensor_qparams_out, tensors, tensors_out]
quantize_per_tensor_dynamic:
  fallback: [default, out]
quantized_batch_norm:
  unsupported: [default, out]
quantized_max_pool1d:
  unsupported: [default, out]
quantized_max_pool2d:
  unsupported: [default, out]
quantized_max_pool3d:
  unsupported: [default, out]
rad2deg:
  delegate: [default, out]
rad2deg_:
  delegate: [default]
rand:
  delegate: [default, generator, out]
rand_like:
  delegate: [default, generator, generator_out, out]
randint:
  delegate: [default, generator, generator_out, low, low_generator, low_generator_out, low_out, out]
randint_like:
  delegate: [default, Tensor, Tensor_generator, Tensor_generator_out, Tensor_out, generator, generator_out, low_dtype, low_dtype_out, low_generator_dtype, low_generator_dtype_out, out]
randn:
  delegate: [default, generator]
randn_like:
  delegate: [default, generator, generator_out, out]
random:
  delegate: [default, from, from_out, out, to, to_out]
  aclnn: [aclnnInplaceRandom, aclnnInplaceRandomTensor, aclnnInplaceRandomWithoutFromTo, aclnnInplaceRandomWithoutFromToTensor]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/random/dsa_random_uniform/op_host/op_api/aclnn_random.cpp]
random_:
  kernel: [default, from, to]
  aclnn: [aclnnInplaceRandom, aclnnInplaceRandomTensor, aclnnInplaceRandomWithoutFromTo, aclnnInplaceRandomWithoutFromToTensor]
randperm:
  kernel: [default, generator, generator_out, out]
  aclnn: [aclnnRandperm]
range:
  kernel: [default, out, step]
  delegate: [out_]
  aclnn: [aclnnRange]
reciprocal:
  kernel: [default, out]
  aclnn: [aclnnReciprocal, aclnnInplaceReciprocal]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/reciprocal/op_api/aclnn_reciprocal.cpp]
reciprocal_:
  kernel: [default]
  aclnn: [aclnnInplaceReciprocal]
record_stream:
  kernel: [default]
reflection_pad1d:
  kernel: [default, out]
  aclnn: [aclnnReflectionPad1d]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/conversion/mirror_pad/op_api/aclnn_reflection_pad1d.cpp]
reflection_pad1d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnReflectionPad1dBackward]
reflection_pad2d:
  kernel: [default, out]
  aclnn: [aclnnReflectionPad2d]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/conversion/mirror_pad/op_api/aclnn_reflection_pad2d.cpp]
reflection_pad2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnReflectionPad2dBackward]
reflection_pad3d:
  kernel: [default, out]
  aclnn: [aclnnReflectionPad3d]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/conversion/mirror_pad/op_api/aclnn_reflection_pad3d.cpp]
reflection_pad3d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnReflectionPad3dBackward]
relu:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnRelu, aclnnInplaceRelu]
  dtypes:
    910A: [uint8, int8, int32, int64, float16, float32]
    A2: [uint8, int8, int32, int64, float16, bfloat16, float32]
    "950": [uint8, int8, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/activation/relu/op_api/aclnn_relu.cpp]
relu_:
  kernel: [default]
  aclnn: [aclnnInplaceRelu]
remainder:
  kernel: [Scalar, Scalar_Tensor, Scalar_out, Tensor, Tensor_out]
  delegate: [Scalar_Tensor_out]
  aclnn: [aclnnRemainderTensorScalar, aclnnRemainderScalarTensor, aclnnRemainderTensorTensor]
remainder_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceRemainderTensorScalar, aclnnInplaceRemainderTensorTensor]
renorm:
  kernel: [default, out]
  aclnn: [aclnnRenorm, aclnnInplaceRenorm]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/norm/renorm/op_api/aclnn_renorm.cpp]
renorm_:
  kernel: [default]
  aclnn: [aclnnInplaceRenorm]
repeat:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnRepeat]
  dtypes:
    310P: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/math/tile/op_api/aclnn_repeat.cpp]
repeat_interleave:
  kernel: [Tensor]
  delegate: [Tensor_out]
  aclnn: [aclnnRepeatInterleaveTensor, aclnnRepeatInterleave, aclnnRepeatInterleaveInt, aclnnRepeatInterleaveIntWithDim, aclnnRepeatInterleaveWithDim]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/index/repeat_interleave/op_api/aclnn_repeat_interleave.cpp]
replication_pad1d:
  kernel: [default, out]
  aclnn: [aclnnReplicationPad1d]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    310P: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/conversion/pad_v3/op_api/op_replication_pad.h]
replication_pad1d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnReplicationPad1dBackward]
replication_pad2d:
  kernel: [default, out]
  aclnn: [aclnnReplicationPad2d]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    310P: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/conversion/pad_v3/op_api/op_replication_pad.h]
replication_pad2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnReplicationPad2dBackward]
replication_pad3d:
  kernel: [default, out]
  aclnn: [aclnnReplicationPad3d]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    310P: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2]
  source: [ops-math/conversion/pad_v3/op_api/aclnn_replication_pad3d.cpp, ops-math/conversion/pad_v3/op_api/op_replication_pad.h]
replication_pad3d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnReplicationPad3dBackward]
  dtypes:
    910A: [float16, bfloat16, float32, float64, complex64, complex128]
    310P: [float16, bfloat16, float32, float64, complex64, complex128]
    A2: [float16, bfloat16, float32, float64, complex64, complex128]
    "950": [float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/conversion/pad_v3_grad_replication/op_api/aclnn_pad3d_backward.cpp]
resize:
  delegate: [default, out]
resize_:
  kernel: [default]
resize_as:
  delegate: [default, out]
resize_as_:
  kernel: [default]
resize_as_sparse:
  delegate: [default, out]
resize_as_sparse_:
  kernel: [default]
roll:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnRoll]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, uint32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, complex64, uint32]
  source: [ops-math/conversion/roll/op_api/aclnn_roll.cpp]
rot90:
  delegate: [default, out]
round:
  kernel: [default, decimals, decimals_out, out]
  aclnn: [aclnnRound, aclnnRoundDecimals, aclnnInplaceRoundDecimals]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/round/op_api/aclnn_round.cpp]
round_:
  kernel: [default, decimals]
  aclnn: [aclnnRound, aclnnInplaceRoundDecimals]
row_indices:
  delegate: [default]
row_indices_copy:
  delegate: [default, out]
rrelu_with_noise:
  kernel: [default, out]
  aclnn: [aclnnRReluWithNoise, aclnnInplaceRReluWithNoise]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/leaky_relu/op_api/aclnn_rrelu_with_noise.cpp]
rrelu_with_noise_:
  kernel: [default]
  aclnn: [aclnnInplaceRReluWithNoise]
rrelu_with_noise_backward:
  delegate: [default, out]
rrelu_with_noise_functional:
  delegate: [default]
  aclnn: [aclnnInplaceRReluWithNoise]
rsqrt:
  kernel: [default, out]
  aclnn: [aclnnRsqrt, aclnnInplaceRsqrt]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/rsqrt/op_api/aclnn_rsqrt.cpp]
rsqrt_:
  kernel: [default]
  aclnn: [aclnnInplaceRsqrt]
rsub:
  kernel: [Scalar, Tensor]
  delegate: [Scalar_out, Tensor_out]
  aclnn: [aclnnRsubs, aclnnRsub]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/sub/op_api/aclnn_rsub.cpp]
scalar_tensor:
  delegate: [default, out]
scatter:
  kernel: [src_out, value_out]
  delegate: [src, value]
  fallback: [reduce, reduce_out, value_reduce, value_reduce_out]
  aclnn: [aclnnScatter, aclnnScatterValue, aclnnInplaceScatter, aclnnInplaceScatterValue]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-nn/index/scatter_elements_v2/op_api/aclnn_scatter.cpp]
scatter_:
  kernel: [src, value]
  fallback: [reduce, value_reduce]
  aclnn: [aclnnInplaceScatter, aclnnInplaceScatterValue]
scatter_add:
  kernel: [default]
  fallback: [out]
  aclnn: [aclnnScatterAdd]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-nn/index/scatter_elements_v2/op_api/aclnn_scatter.cpp]
scatter_add_:
  kernel: [default]
  aclnn: [aclnnScatterAdd]
scatter_reduce:
  kernel: [two, two_out]
  aclnn: [aclnnScatterReduce]
scatter_reduce_:
  kernel: [two]
  aclnn: [aclnnInplaceScatterReduce]
searchsorted:
  kernel: [Scalar, Tensor, Tensor_out]
  fallback: [Scalar_out]
  aclnn: [aclnnSearchSorteds, aclnnSearchSorted]
  dtypes:
    910A: [uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [uint8, int8, int16, int32, int64, float16, float32, float64]
  source: [ops-math/math/search_sorted/op_api/aclnn_searchsorted.cpp]
segment_reduce:
  fallback: [default, out]
select:
  delegate: [int]
select_backward:
  delegate: [default, out]
select_copy:
  delegate: [int, int_out]
select_scatter:
  delegate: [default, out]
set:
  delegate: [default, out, source_Storage, source_Storage_out, source_Storage_storage_offset, source_Storage_storage_offset_out, source_Tensor, source_Tensor_out]
set_:
  kernel: [default, source_Storage, source_Storage_storage_offset, source_Tensor]
sgn:
  kernel: [default, out]
  aclnn: [aclnnSign]
  dtypes:
    A2: [bool, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/sign/op_api/aclnn_sign.cpp]
sgn_:
  delegate: [default]
  aclnn: [aclnnSign]
sigmoid:
  kernel: [default, out]
  aclnn: [aclnnSigmoid, aclnnInplaceSigmoid]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-nn/activation/sigmoid/op_api/aclnn_sigmoid.cpp]
sigmoid_:
  kernel: [default]
  aclnn: [aclnnInplaceSigmoid]
sigmoid_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnSigmoidBackward]
  dtypes:
    910A: [float16, float32, float64, complex64, complex128]
    310P: [float16, float32, float64, complex64, complex128]
    A2: [float16, bfloat16, float32, float64, complex64, complex128]
    "950": [float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-nn/activation/sigmoid_grad/op_api/aclnn_sigmoid_backward.cpp]
sign:
  kernel: [default, out]
  aclnn: [aclnnSign]
  dtypes:
    A2: [bool, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/sign/op_api/aclnn_sign.cpp]
sign_:
  kernel: [default]
  aclnn: [aclnnSign]
signbit:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnSignbit]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/math/signbit/op_api/aclnn_signbit.cpp]
silu:
  kernel: [default, out]
  aclnn: [aclnnSilu]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/swish/op_api/aclnn_silu.cpp]
silu_:
  kernel: [default]
  aclnn: [aclnnSilu]
silu_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnSiluBackward]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/silu_grad/op_api/aclnn_silu_backward.cpp]
sin:
  kernel: [default, out]
  aclnn: [aclnnSin, aclnnInplaceSin]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/sin/op_api/aclnn_sin.cpp]
sin_:
  kernel: [default]
  aclnn: [aclnnInplaceSin]
sinc:
  kernel: [default, out]
  aclnn: [aclnnSinc, aclnnInplaceSinc]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/sinc/op_api/aclnn_sinc.cpp]
sinc_:
  kernel: [default]
  aclnn: [aclnnInplaceSinc]
sinh:
  kernel: [default, out]
  aclnn: [aclnnSinh, aclnnInplaceSinh]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/sinh/op_api/aclnn_sinh.cpp]
sinh_:
  kernel: [default]
  aclnn: [aclnnInplaceSinh]
slice:
  delegate: [Tensor]
slice_backward:
  delegate: [default, out]
slice_copy:
  delegate: [Tensor, Tensor_out]
slice_inverse:
  delegate: [default]
slice_scatter:
  delegate: [default, out]
slogdet:
  aclnn: [aclnnSlogdet]
  dtypes:
    910A: [float32, float64, complex64, complex128]
    310P: [float32, float64, complex64, complex128]
    A2: [float32, float64, complex64, complex128]
    "950": [float32, float64, complex64, complex128]
  source: [ops-math/math/slogdet/op_host/op_api/aclnn_slogdet.cpp]
slow_conv3d_forward:
  kernel: [default, output]
slow_conv_dilated2d:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnConvolution]
slow_conv_dilated3d:
  fallback: [default, out]
slow_conv_transpose2d:
  kernel: [default, out]
  aclnn: [aclnnConvolution]
slow_conv_transpose3d:
  fallback: [default, out]
smooth_l1_loss:
  kernel: [default, out]
  aclnn: [aclnnSmoothL1Loss]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/smooth_l1_loss_v2/op_api/aclnn_smooth_l1_loss.cpp]
smooth_l1_loss_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnSmoothL1LossBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/smooth_l1_loss_grad_v2/op_api/aclnn_smooth_l1_loss_backward.cpp]
soft_margin_loss:
  kernel: [default, out]
  aclnn: [aclnnSoftMarginLoss]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/soft_margin_loss/op_api/aclnn_soft_margin_loss.cpp]
soft_margin_loss_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnSoftMarginLossBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/loss/soft_margin_loss_grad/op_api/aclnn_soft_margin_loss_backward.cpp]
softmax:
  delegate: [int_out]
softplus:
  kernel: [default, out]
  aclnn: [aclnnSoftplus]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
  source: [ops-nn/activation/softplus_v2/op_api/aclnn_softplus.cpp]
softplus_backward:
  kernel: [grad_input]
  delegate: [default]
  aclnn: [aclnnSoftplusBackward]
  dtypes:
    910A: [float16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-nn/activation/softplus_v2_grad/op_api/aclnn_softplus_backward.cpp]
softshrink:
  kernel: [default, out]
  aclnn: [aclnnSoftshrink]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/softshrink/op_api/aclnn_softshrink.cpp]
softshrink_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnSoftshrinkBackward]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-nn/activation/soft_shrink_grad/op_api/aclnn_softshrink_backward.cpp]
sort:
  kernel: [default, stable, values, values_stable]
  aclnn: [aclnnSort]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, uint16, uint32, uint64]
  source: [ops-math/math/sort/op_api/aclnn_sort.cpp]
sparse_compressed_tensor:
  delegate: [comp_plain_value, comp_plain_value_size]
sparse_coo_tensor:
  delegate: [size, size_out]
sparse_dim:
  delegate: [default]
sparse_mask:
  kernel: [default]
  delegate: [out]
sparse_resize:
  delegate: [default, out]
sparse_resize_:
  kernel: [default]
sparse_resize_and_clear:
  delegate: [default, out]
sparse_resize_and_clear_:
  kernel: [default]
sparse_sampled_addmm:
  unsupported: [default, out]
special_airy_ai:
  fallback: [default, out]
special_bessel_j0:
  fallback: [default, out]
special_bessel_j1:
  fallback: [default, out]
special_bessel_y0:
  fallback: [default, out]
special_bessel_y1:
  fallback: [default, out]
special_chebyshev_polynomial_t:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_chebyshev_polynomial_u:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_chebyshev_polynomial_v:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_chebyshev_polynomial_w:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_entr:
  fallback: [default, out]
special_erfcx:
  fallback: [default, out]
special_hermite_polynomial_h:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_hermite_polynomial_he:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_i0e:
  fallback: [default, out]
special_i1:
  fallback: [default, out]
special_i1e:
  fallback: [default, out]
special_laguerre_polynomial_l:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_legendre_polynomial_p:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_log_ndtr:
  fallback: [default, out]
special_modified_bessel_i0:
  fallback: [default, out]
special_modified_bessel_i1:
  fallback: [default, out]
special_modified_bessel_k0:
  fallback: [default, out]
special_modified_bessel_k1:
  fallback: [default, out]
special_ndtri:
  fallback: [default, out]
special_scaled_modified_bessel_k0:
  fallback: [default, out]
special_scaled_modified_bessel_k1:
  fallback: [default, out]
special_shifted_chebyshev_polynomial_t:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_shifted_chebyshev_polynomial_u:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_shifted_chebyshev_polynomial_v:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_shifted_chebyshev_polynomial_w:
  delegate: [n_scalar, n_scalar_out, x_scalar, x_scalar_out]
  fallback: [default, out]
special_spherical_bessel_j0:
  fallback: [default, out]
special_xlog1py:
  delegate: [other_scalar, other_scalar_out, self_scalar, self_scalar_out]
  fallback: [default, out]
special_zeta:
  delegate: [other_scalar, other_scalar_out, self_scalar, self_scalar_out]
  fallback: [default, out]
split:
  delegate: [Tensor]
split_copy:
  delegate: [Tensor, Tensor_out]
split_with_sizes:
  delegate: [default]
split_with_sizes_copy:
  kernel: [out]
  delegate: [default]
  aclnn: [aclnnSplitWithSize]
sqrt:
  kernel: [default, out]
  aclnn: [aclnnSqrt, aclnnInplaceSqrt]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/sqrt/op_api/aclnn_sqrt.cpp]
sqrt_:
  kernel: [default]
  aclnn: [aclnnInplaceSqrt]
squeeze:
  kernel: [default, dim]
  delegate: [dims]
squeeze_:
  delegate: [default, dim, dims]
squeeze_copy:
  delegate: [default, dim, dim_out, dims, dims_out, out]
sspaddmm:
  fallback: [out]
stack:
  kernel: [default, out]
  aclnn: [aclnnStack]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
  source: [ops-math/conversion/pack/op_api/aclnn_stack.cpp]
std:
  kernel: [correction, correction_out]
  aclnn: [aclnnStd]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/reduce_std_v2/op_api/aclnn_std.cpp]
std_mean:
  kernel: [correction]
  delegate: [correction_out]
  aclnn: [aclnnStdMeanCorrection]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/reduce_std_with_mean/op_api/aclnn_std_mean_correction.cpp]
sub:
  kernel: [Scalar, Tensor, out]
  delegate: [Scalar_out]
  aclnn: [aclnnSubs, aclnnSub, aclnnInplaceSub, aclnnInplaceSubs]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/sub/op_api/aclnn_sub.cpp]
sub_:
  kernel: [Scalar, Tensor]
  aclnn: [aclnnInplaceSubs, aclnnInplaceSub]
sum:
  kernel: [default, IntList_out, dim_IntList]
  delegate: [out]
  aclnn: [aclnnReduceSum]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/reduce_sum/op_api/aclnn_reduce_sum.cpp]
sym_constrain_range:
  delegate: [default]
sym_constrain_range_for_size:
  delegate: [default]
t:
  delegate: [default]
t_:
  delegate: [default]
t_copy:
  delegate: [default, out]
take:
  kernel: [default, out]
  aclnn: [aclnnTake]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
  source: [ops-nn/index/gather_v2/op_api/aclnn_take.cpp]
tan:
  kernel: [default, out]
  aclnn: [aclnnTan, aclnnInplaceTan]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/tan/op_api/aclnn_tan.cpp]
tan_:
  kernel: [default]
  aclnn: [aclnnInplaceTan]
tanh:
  kernel: [default, out]
  aclnn: [aclnnTanh, aclnnInplaceTanh]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-math/math/tanh/op_api/aclnn_tanh.cpp]
tanh_:
  kernel: [default]
  aclnn: [aclnnInplaceTanh]
tanh_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnTanhBackward]
  dtypes:
    910A: [float16, float32, float64]
    310P: [float16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-math/math/tanh_grad/op_api/aclnn_tanh_backward.cpp]
threshold:
  kernel: [default, out]
  aclnn: [aclnnThreshold, aclnnInplaceThreshold]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/activation/threshold/op_host/op_api/aclnn_threshold.cpp]
threshold_:
  kernel: [default]
  aclnn: [aclnnInplaceThreshold]
threshold_backward:
  kernel: [default]
  fallback: [grad_input]
  aclnn: [aclnnThresholdBackward]
  dtypes:
    910A: [uint8, int8, int32, float16, float32]
    310P: [uint8, int8, int32, float16, float32]
    A2: [uint8, int8, int32, float16, bfloat16, float32]
    "950": [uint8, int8, int32, int64, float16, bfloat16, float32]
  source: [ops-nn/activation/threshold_grad_v2_d/op_api/aclnn_threshold_backward.cpp]
to_mkldnn:
  fallback: [default, out]
to_padded_tensor:
  unsupported: [default, out]
topk:
  kernel: [default, values]
  aclnn: [aclnnTopk]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-nn/index/gather_elements/op_api/aclnn_topk.cpp]
trace:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnTrace]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
  source: [ops-math/math/trace/op_api/aclnn_trace.cpp]
transpose:
  delegate: [int]
transpose_:
  delegate: [default]
transpose_copy:
  delegate: [int, int_out]
triangular_solve:
  kernel: [X]
  delegate: [default]
  aclnn: [aclnnTriangularSolve]
  dtypes:
    910A: [float32, float64, complex64, complex128]
    A2: [float32, float64, complex64, complex128]
    "950": [float32, float64, complex64, complex128]
  source: [ops-math/math/triangular_solve/op_host/op_api/aclnn_triangular_solve.cpp]
tril:
  kernel: [default, out]
  aclnn: [aclnnTril, aclnnInplaceTril]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/conversion/tril/op_api/aclnn_tril.cpp]
tril_:
  kernel: [default]
  aclnn: [aclnnInplaceTril]
tril_indices:
  kernel: [default]
  delegate: [out]
triu:
  kernel: [default, out]
  aclnn: [aclnnTriu, aclnnInplaceTriu]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    310P: [bool, uint8, int8, int16, int32, int64, float16, float32, float64, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, uint16, uint32, uint64]
  source: [ops-math/conversion/triu/op_api/aclnn_triu.cpp]
triu_:
  kernel: [default]
  aclnn: [aclnnInplaceTriu]
triu_indices:
  kernel: [default]
  delegate: [out]
trunc:
  kernel: [default, out]
  aclnn: [aclnnTrunc]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, float32, uint16, uint32, uint64]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, uint16, uint32, uint64]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, uint16, uint32, uint64]
  source: [ops-math/math/trunc/op_api/aclnn_trunc.cpp]
trunc_:
  kernel: [default]
  aclnn: [aclnnTrunc]
unbind:
  delegate: [int]
unbind_copy:
  delegate: [int, int_out]
unfold:
  kernel: [default]
unfold_backward:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnUnfoldGrad]
unfold_copy:
  delegate: [default, out]
uniform:
  delegate: [default, out]
  aclnn: [aclnnInplaceUniform, aclnnInplaceUniformTensor]
  dtypes:
    A2: [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
    "950": [uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/random/dsa_random_uniform/op_host/op_api/aclnn_uniform.cpp]
uniform_:
  kernel: [default]
  aclnn: [aclnnInplaceUniform, aclnnInplaceUniformTensor]
unique_consecutive:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnUniqueConsecutive]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, uint32, uint64]
  source: [ops-nn/index/unique_consecutive/op_api/aclnn_unique_consecutive.cpp]
unique_dim:
  kernel: [default]
  delegate: [out]
  aclnn: [aclnnUniqueDim]
unique_dim_consecutive:
  fallback: [default, out]
unsafe_split:
  delegate: [Tensor, Tensor_out]
unsafe_split_with_sizes:
  delegate: [default, out]
unsqueeze:
  kernel: [default]
unsqueeze_:
  delegate: [default]
unsqueeze_copy:
  delegate: [default, out]
upsample_bicubic2d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleBicubic2d]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_bicubic2d/op_host/op_api/aclnn_upsample_bicubic_2d.cpp]
upsample_bicubic2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleBicubic2dBackward]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_bicubic2d_grad/op_host/op_api/aclnn_upsample_bicubic_2d_backward.cpp]
upsample_bilinear2d:
  kernel: [default, out]
  delegate: [vec_out]
  aclnn: [aclnnUpsampleBilinear2d]
  dtypes:
    910A: [float16, bfloat16, float32]
    310P: [float16, bfloat16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_bilinear2d/op_host/op_api/aclnn_upsample_bilinear_2d.cpp]
upsample_bilinear2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleBilinear2dBackwardV2]
upsample_linear1d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleLinear1d]
  dtypes:
    910A: [float16, bfloat16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_linear1d/op_host/op_api/aclnn_upsample_linear_1d.cpp]
upsample_linear1d_backward:
  kernel: [default]
  fallback: [grad_input]
  aclnn: [aclnnUpsampleLinear1dBackward]
upsample_nearest1d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleNearest1dV2]
  dtypes:
    910A: [uint8, float16, float32, float64]
    310P: [uint8, float16, float32, float64]
    A2: [uint8, float16, bfloat16, float32, float64]
    "950": [uint8, float16, bfloat16, float32, float64]
  source: [ops-cv/image/upsample_nearest3d/op_host/op_api/aclnn_upsample_nearest_1d_v2.cpp]
upsample_nearest1d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleNearest1dBackward]
  dtypes:
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-cv/image/upsample_nearest2d_grad/op_host/op_api/aclnn_upsample_nearest_1d_backward.cpp]
upsample_nearest2d:
  kernel: [default, out]
  delegate: [vec_out]
  aclnn: [aclnnUpsampleNearest2dV2]
  dtypes:
    A2: [uint8, float16, bfloat16, float32, float64]
    "950": [uint8, float16, bfloat16, float32, float64]
  source: [ops-cv/image/upsample_nearest3d/op_host/op_api/aclnn_upsample_nearest_2d_v2.cpp]
upsample_nearest2d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleNearest2dBackward]
  dtypes:
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/upsample_nearest2d_grad/op_host/op_api/aclnn_upsample_nearest_2d_backward.cpp]
upsample_nearest3d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleNearest3d]
  dtypes:
    910A: [float16, bfloat16, float32, float64]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32, float64]
    "950": [uint8, float16, bfloat16, float32, float64]
  source: [ops-cv/image/upsample_nearest3d/op_host/op_api/aclnn_upsample_nearest_3d.cpp]
upsample_nearest3d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleNearest3dBackward]
  dtypes:
    910A: [float16, bfloat16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32, float64]
  source: [ops-cv/common/inc/op_api/level2_base.h]
upsample_trilinear3d:
  kernel: [default, out]
  aclnn: [aclnnUpsampleTrilinear3d]
  dtypes:
    910A: [float16, bfloat16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
    "950": [float16, bfloat16, float32]
  source: [ops-cv/image/resize_upsample_trilinear/op_host/op_api/aclnn_upsample_trilinear_3d.cpp]
upsample_trilinear3d_backward:
  kernel: [default, grad_input]
  aclnn: [aclnnUpsampleTrilinear3dBackward]
  dtypes:
    910A: [float16, bfloat16, float32, float64]
    310P: [float16, bfloat16, float32, float64]
    A2: [float16, bfloat16, float32, float64]
  source: [ops-cv/common/inc/op_api/level2_base.h]
value_selecting_reduction_backward:
  delegate: [default]
values:
  delegate: [default]
values_copy:
  delegate: [default, out]
var:
  kernel: [correction, correction_out]
  aclnn: [aclnnVarCorrection]
  dtypes:
    910A: [float16, float32]
    310P: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/reduce_var/op_api/aclnn_var.cpp]
var_mean:
  kernel: [correction]
  delegate: [correction_out]
  aclnn: [aclnnVarMean]
  dtypes:
    910A: [float16, float32]
    A2: [float16, bfloat16, float32]
    "950": [float16, bfloat16, float32]
  source: [ops-math/math/reduce_var/op_api/aclnn_var_mean.cpp]
vdot:
  kernel: [default, out]
  aclnn: [aclnnDot]
  dtypes:
    910A: [uint8, int8, int32, float16, float32]
    310P: [uint8, int8, int32, float16, float32]
    A2: [uint8, int8, int32, float16, bfloat16, float32]
    "950": [uint8, int8, int32, float16, bfloat16, float32]
  source: [ops-math/math/dot/op_api/aclnn_dot.cpp]
view:
  kernel: [default]
  delegate: [dtype]
view_as_complex:
  kernel: [default]
view_as_complex_copy:
  delegate: [default, out]
view_as_real:
  kernel: [default]
view_as_real_copy:
  delegate: [default, out]
view_copy:
  delegate: [default, dtype, dtype_out, out]
where:
  kernel: [self, self_out]
  aclnn: [aclnnSWhere]
xlogy:
  kernel: [OutScalar_Other, OutScalar_Self, OutTensor, Scalar_Other, Scalar_Self, Tensor]
  aclnn: [aclnnXLogYScalarOther, aclnnXLogYScalarSelf, aclnnXLogYTensor, aclnnInplaceXLogYScalarOther]
  dtypes:
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64]
  source: [ops-math/math/xlogy/op_api/aclnn_x_log_y_scalar_other.cpp, ops-math/math/xlogy/op_api/aclnn_x_log_y_scalar_self.cpp, ops-math/math/xlogy/op_api/aclnn_x_log_y_tensor.cpp]
xlogy_:
  kernel: [Scalar_Other, Tensor]
  aclnn: [aclnnInplaceXLogYScalarOther, aclnnXLogYTensor]
zero:
  delegate: [default, out]
  aclnn: [aclnnInplaceZero]
  dtypes:
    910A: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16]
    310P: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16]
    A2: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16]
    "950": [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128, uint16, float8_e4m3fn, float8_e5m2]
  source: [ops-math/math/zero_op/op_api/aclnn_zero.cpp]
zero_:
  kernel: [default]
  aclnn: [aclnnInplaceZero]
zeros:
  kernel: [default, out]
zeros_like:
  delegate: [default, out]
