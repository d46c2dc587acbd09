# torch.ops._C_ascend, which only vLLM's plug-in defines. The real LoRA schemas mark every tensor
# as written, but the kernels write only y.
custom:
  - func: npu_add_rms_norm_bias(Tensor x1, Tensor x2, Tensor gamma, Tensor? beta=None, float epsilon=1e-06) -> (Tensor y, Tensor rstd, Tensor x)
    op_api: all_version
    reference:
      families: [A2, A3]
      dtypes: {x1: [float16, bfloat16, float32]}
      source: &source vllm-ascend's kernel

  - func: npu_gemma_rms_norm(Tensor x, Tensor gamma, float epsilon=1e-06) -> (Tensor y, Tensor rstd)
    op_api: all_version
    reference:
      source: *source

  - func: moe_gating_top_k(Tensor x, int k, int k_group, int group_count, int group_select_mode, int renorm, int norm_type, bool out_flag, float routed_scaling_factor, float eps, Tensor? bias_opt=None) -> (Tensor y, Tensor expert_idx, Tensor out)
    op_api: all_version
    reference:
      source: *source

  - func: bgmv_shrink(Tensor x, Tensor weight, Tensor indices, Tensor y, float scale) -> ()
    op_api: all_version
    reference:
      writes: [y]
      dtypes: {x: &halves [float16, bfloat16]}
      source: *source

  - func: bgmv_expand(Tensor x, Tensor weight, Tensor indices, Tensor y, int slice_offset, int slice_size) -> Tensor
    op_api: all_version
    reference:
      writes: [y]
      dtypes: {y: *halves}
      limits:
        rank: {most: 64}
      source: *source

  - func: sgmv_shrink(Tensor x, Tensor weight, Tensor lora_indices, Tensor seq_len, Tensor y, float scale) -> ()
    op_api: all_version
    reference:
      writes: [y]
      source: *source

  - func: sgmv_expand(Tensor x, Tensor weight, Tensor lora_indices, Tensor seq_len, Tensor y, int slice_offset, int slice_size) -> Tensor
    op_api: all_version
    reference:
      writes: [y]
      source: *source
