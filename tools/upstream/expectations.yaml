# For each folder of op-plugin's test/: the share of its tests that must pass, and why each of the
# others fails. Tests of torch_npu operators that the simulator lacks need no entry, if they stop at
# that name. `not_run` has tests and whole files that do not count.

test_base_ops:
  minimum_percent: 98.5
  failures:
    - reason: It looks for CANN's kernels in a profile, and the simulator's profiles name ATen's operators.
      tests:
        - test_viewcopy.py::TestViewCopy::test_view_copy_of_slice
        - test_viewcopy.py::TestViewCopy::test_view_copy_of_transpose
    - reason: >-
        It calls int() on an array of rank 1, which recent releases of numpy refuse. It would next
        need npu_sign_bits_unpack, which the simulator lacks.
      tests:
        - test_sign_bits_unpack.py::TestSignBitsUnpack::test_sign_bits_unpack
    - reason: >-
        The simulator has no quantized tensors.
      tests:
        - test_quantize_per_channel.py::TestQuantizePerChannel::test_per_channel_30_30_30_30_30_2_quint8
        - test_quantize_per_channel.py::TestQuantizePerChannel::test_per_channel_3_3_0_qint32
        - test_quantize_per_channel.py::TestQuantizePerChannel::test_per_channel_3_3_3_3_1_qint8
        - test_quantize_per_channel.py::TestQuantizePerChannel::test_per_channel_3_3_3_3_3_3_3_3_4_quint8
        - test_quantize_per_channel.py::TestQuantizePerChannel::test_per_channel_dequantize_30_30_30_30_30_2_quint8
        - test_quantize_per_tensor.py::TestQuantizePerTensor::test_per_tensor_30_30_30_30_30_30_0p01_5_quint8
        - test_quantize_per_tensor.py::TestQuantizePerTensor::test_per_tensor_3_3_0p1_10_qint32
        - test_quantize_per_tensor.py::TestQuantizePerTensor::test_per_tensor_3_3_0p1_10_qint8
        - test_quantize_per_tensor.py::TestQuantizePerTensor::test_per_tensor_3_3_3_3_3_3_0p1_10_quint8
        - test_quantize_per_tensor.py::TestQuantizePerTensor::test_per_tensor_dequantize_30_30_30_30_30_30_0p01_5_quint8
    - reason: >-
        A chip keeps the padding in a packed sequence. The simulator gives torch's result, and
        reports a divergence.
      tests:
        - test_pack_padded_sequence.py::TestPackPaddedSequence::test_pack_padded_sequence_fp16
        - test_pack_padded_sequence.py::TestPackPaddedSequence::test_pack_padded_sequence_fp32
        - test_pad_packed_sequence.py::TestPadPackedSequence::test_pad_packed_sequence_fp16
        - test_pad_packed_sequence.py::TestPadPackedSequence::test_pad_packed_sequence_fp32
    - reason: >-
        It expects op-plugin's wording or type of an error, and the simulator raises torch's.
      tests:
        - test_adaptive_avg_pool2d_backward.py::TestAdaptiveAvgPool2dBackward::test_adaptiveAvgPool2d_backward_check
        - test_all.py::TestAll::test_all_dim_is_zero
        - test_all.py::TestAll::test_all_dim_out_of_size
        - test_lerp.py::TestLerp::test_lerp_inplace_shape_format_910b
        - test_norm.py::TestNorm::test_norm_check
        - test_pack_padded_sequence.py::TestPackPaddedSequence::test_pack_padded_sequence_check_lenght_cpu
    - reason: >-
        It expects each step to be rounded to float16, and the CPU's kernel rounds once.
      tests:
        - test_foreach_sub_list.py::TestForeachSubList::test_foreach_sub_list_inplace_float16_shpae_tensor_num
        - test_foreach_sub_list.py::TestForeachSubList::test_foreach_sub_list_out_float16_shpae_tensor_num
        - test_foreach_addcdiv_scalar_list.py::TestForeachAddcdivScalarList::test_foreach_addcdiv_scalar_list_inplace_float16_shpae_tensor_num
        - test_foreach_addcdiv_scalar_list.py::TestForeachAddcdivScalarList::test_foreach_addcdiv_scalar_list_out_float16_shpae_tensor_num
        - test_foreach_addcdiv_tensor.py::TestForeachAddcdivTensor::test_foreach_addcdiv_tensor_inplace_float16_shpae_tensor_num
        - test_foreach_addcdiv_tensor.py::TestForeachAddcdivTensor::test_foreach_addcdiv_tensor_out_float16_shpae_tensor_num
        - test_foreach_addcmul_scalar_list.py::TestForeachAddcmulScalarList::test_foreach_addcmul_scalar_list_inplace_float16_shpae_tensor_num
        - test_foreach_addcmul_scalar_list.py::TestForeachAddcmulScalarList::test_foreach_addcmul_scalar_list_out_float16_shpae_tensor_num
    - reason: >-
        The gradient is torch's formula, which rounds to float16 between its operators, and a chip
        has one kernel.
      tests:
        - test_binary_cross_entropy_with_logits_backward.py::TestBinaryCrossEntropyWithLogitsBackward::test_binary_cross_with_logits_backward_module_float16
    - reason: >-
        A chip accepts an argument that torch's kernel refuses, here an empty signal, or npu
        indices into a CPU tensor.
      tests:
        - test_index_put.py::TestIndexPut::test_index_put_different_device
        - test_stft.py::TestSTFT::test_stft_empty_input
    - reason: Its reference gives the CPU's addmv mixed dtypes, which torch refuses.
      tests:
        - test_addmv.py::TestAddmv::test_addmv_fp16_to_fp32
    - reason: >-
        The gradient of the infinity norm looks for the distance among the differences, and the
        float16 distance equals none of the float32 ones.
      tests:
        - test_cdist_backward.py::Testcdist::test_cdis_backward_inf

test_custom_ops:
  minimum_percent: 95
  not_run:
    - reason: It tests an operator that the simulator lacks, and stops at another error than its name.
      tests:
        - test_atb_flash_attention_prefix_v2.py
        - test_atb_flash_attention_v2.py
        - test_atb_mla_with_lse.py
        - test_atb_paged_attention_v2.py
        - test_atb_paged_cache_load.py
        - test_attention_worker_schedule.py
        - test_ffn_worker_schedule.py
        - test_npu_moe_gating_top_k_softmax_v2.py
        - test_obfuscation_calculate.py
        - test_obfuscation_finalize.py
        - test_obfuscation_initialize.py
    - reason: It is written for pytest, and is no program.
      tests:
        - test_npu_moe_token_permute_and_unpermute_backward.py
    - reason: It draws 50 billion random numbers.
      tests:
        - test_npu_exponential.py::TestExponential::test_exponential_no_zero
  failures:
    - reason: The call is refused, but the test matches the wording of upstream's message.
      tests:
        - test_npu_grouped_matmul.py::TestGroupedMatmul::test_npu_grouped_matmul_group_list_none
        - test_npu_grouped_matmul.py::TestGroupedMatmul::test_npu_grouped_matmul_invalid_group_type
        - test_npu_mrope.py::TestNPUMrope::test_npu_mrope_error_cache_mode
        - test_npu_rotary_mul.py::TestRotaryMul::test_rotary_mul_error_param
    - reason: >-
        A chip has a backward kernel of its own for this composite. The simulator differentiates its
        parts, so it sums in 16 bits, or refuses a complex index_add.
      tests:
        - test_repeat_interleave_backward.py::TestRepeatInterleaveBackward::test_rms_norm
        - test_stft_backward.py::TestSTFTBackward::test_stft_backward_complex64
