"""What the tests of op-plugin and torch_npu are written with. It needs `expecttest`."""
