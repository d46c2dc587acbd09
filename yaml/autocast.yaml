# torch_npu's autocast lists (Ascend/pytorch 9e73e70), by policy.
# A bare name is the default overload only.

lower_precision_fp: [
  _convolution.deprecated, _convolution, conv1d, conv2d, conv3d, conv_tbc, conv_transpose1d,
  conv_transpose2d.input, conv_transpose3d.input, convolution, cudnn_convolution,
  cudnn_convolution_transpose, prelu, addmm, addmv, addr, matmul, einsum, mm, mv, linear, addbmm,
  baddbmm, bmm, chain_matmul, linalg_multi_dot, _thnn_fused_lstm_cell, _thnn_fused_gru_cell,
  lstm_cell, gru_cell, rnn_tanh_cell, rnn_relu_cell, _scaled_dot_product_flash_attention,
  scaled_dot_product_attention,
]

fp32: [
  acos, asin, cosh, erfinv, exp, expm1, log, log10, log2, log1p, reciprocal, rsqrt, sinh, tan,
  pow.Tensor_Scalar, pow.Tensor_Tensor, pow.Scalar, softplus, layer_norm, native_layer_norm,
  group_norm, frobenius_norm.dim, nuclear_norm, nuclear_norm.dim, cosine_similarity,
  poisson_nll_loss, cosine_embedding_loss, nll_loss, nll_loss2d, hinge_embedding_loss, kl_div,
  l1_loss, smooth_l1_loss, huber_loss, mse_loss, margin_ranking_loss, multilabel_margin_loss,
  soft_margin_loss, triplet_margin_loss, multi_margin_loss, binary_cross_entropy_with_logits, dist,
  pdist, cdist, renorm, logsumexp,
]

fp32_set_opt_dtype: [
  prod, prod.dim_int, softmax.int, log_softmax.int, cumprod, cumsum, linalg_vector_norm,
  linalg_matrix_norm, linalg_matrix_norm.str_ord, sum, sum.dim_IntList,
]

promote: [
  addcdiv, addcmul, atan2, bilinear, cross, dot, grid_sampler, index_put, tensordot, scatter_add,
]

fp32_append_dtype: [
  norm.Scalar, norm.ScalarOpt_dim,
]

banned: [
  binary_cross_entropy,
]
