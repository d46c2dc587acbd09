all_version: [v2.1, v2.2, v2.9, v2.10, v2.11, v2.12, v2.13, v2.14, v2.15]
official:
  - func: to_padded_tensor(Tensor self, float padding, SymInt[]? output_size=None) -> Tensor
    op_api: [v2.1, newest]

  - func: cat(Tensor[] tensors, int dim=0) -> Tensor
    acl_op: all_version
    op_api: all_version
    structured_delegate: cat.out

  - func: cat.names(Tensor[] tensors, Dimname dim) -> Tensor
    op_api: [v2.1, v2.12]

  - func: tril_(Tensor(a!) self, int diagonal=0) -> Tensor(a!)
    op_api: v2.13, v2.14
    dvm: all_version
    internal_format_opapi: all_version
    gen_opapi:
      out:
        size: self
        dtype: self
      exec: aclnnInplaceTril

  - func: _coalesce(Tensor self) -> Tensor
    sparse: all_version

autograd:
  - func: silu(Tensor self) -> Tensor
    op_api: v2.13

custom:
  - func: tile.out(Tensor self, SymInt[] sizes, *, Tensor(a!) out) -> Tensor(a!)
    op_api: all_version
    device_check: NoCheck
    exposed: all_version

  - func: noise(int count, str kind='white') -> Tensor
    op_api: all_version
    tags: nondeterministic_seeded

symint:
  - func: tile.out(Tensor self, SymInt[] sizes, *, Tensor(a!) out) -> Tensor(a!)
    op_api: all_version

quant:
  - func: int_repr(Tensor self) -> Tensor
    acl_op: [v2.2, newest]
