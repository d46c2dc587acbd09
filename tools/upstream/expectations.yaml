# For each folder of op-plugin's test/: the share of its tests that must pass, and why each of the
# others fails. Tests of torch_npu operators that the simulator lacks need no entry.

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
