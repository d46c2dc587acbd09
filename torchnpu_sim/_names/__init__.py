"""Reports each look-up of a name that the real torch_npu has and the simulator lacks."""
