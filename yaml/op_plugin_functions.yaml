# The operators that have a kernel of their own, in op-plugin's format: see docs/codegen.md.
# Record each new schema in schema_baseline.json too.
all_version: [v2.1, v2.2, v2.3, v2.4, v2.5, v2.6, v2.7, v2.8, v2.9, v2.10, v2.11, v2.12, v2.13, v2.14, v2.15]

official:
  - func: to_padded_tensor(Tensor self, float padding, SymInt[]? output_size=None) -> Tensor
    op_api: [v2.1, newest]

  - func: _jagged_to_padded_dense_forward(Tensor values, Tensor[] offsets, SymInt[] max_lengths, float padding_value=0.0) -> Tensor
    op_api: all_version

  - func: _padded_dense_to_jagged_forward(Tensor dense, Tensor[] offsets, SymInt? total_L=None) -> Tensor
    op_api: all_version

  - func: _nested_from_padded(Tensor padded, Tensor cpu_nested_shape_example, bool fuse_transform_0213=False) -> Tensor
    op_api: all_version

autograd:

custom:
  - func: sparse_fill_empty_rows(Tensor indices, Tensor values, Tensor dense_shape, Tensor default_value) -> (Tensor y_indices, Tensor y_values, Tensor empty_row_indicator, Tensor reverse_index_map)
    op_api: all_version
    tags: [dynamic_output_shape, pt2_compliant_tag]

  - func: _sparse_fill_empty_rows_backward(Tensor reverse_index_map, Tensor grad_y_values) -> (Tensor grad_values, Tensor grad_default_value)
    op_api: all_version
    tags: pt2_compliant_tag

  - func: assemble(Tensor self, Tensor[] inputs, SymInt[] offsets, bool parallel=False) -> Tensor
    op_api: all_version
    device_check: NoCheck  # the kernel names the item

  - func: assemble_(Tensor(a!) self, Tensor[] inputs, SymInt[] offsets, bool parallel=False) -> Tensor(a!)
    op_api: all_version
    device_check: NoCheck  # the kernel names the item

  - func: _assemble_backward(Tensor grad, int items, SymInt[] sizes, SymInt[] offsets) -> Tensor[]
    op_api: all_version

  - func: list_tensor_pack(Tensor[] tensors, str style="index") -> Tensor
    op_api: all_version
    device_check: NoCheck  # the kernel names the item

  - func: list_tensor_decode(Tensor words) -> Tensor
    op_api: all_version

symint:

quant:
