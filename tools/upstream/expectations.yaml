# For each folder of op-plugin's test/: the share of its tests that must pass, and why each of the
# others fails. Tests of torch_npu operators that the simulator lacks need no entry.

test_base_ops:
  minimum_percent: 98.5
  failures: []
