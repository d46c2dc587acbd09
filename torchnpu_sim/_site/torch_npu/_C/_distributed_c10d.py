"""Where torch_npu keeps the class of the "hccl" backend."""

from torchnpu_sim._hccl import ProcessGroupHCCL

__all__ = ["ProcessGroupHCCL"]
