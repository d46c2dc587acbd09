custom:
  - func: softcap(Tensor self, float cap=30.0) -> Tensor
    op_api: all_version

  - func: softcap_backward(Tensor grad, Tensor result, float cap) -> Tensor
    op_api: all_version
