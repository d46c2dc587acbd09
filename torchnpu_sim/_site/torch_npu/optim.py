"""The fused optimizer that transformers offers."""

from torch.optim import AdamW as _AdamW
from torch.optim.optimizer import ParamsT as _ParamsT

__all__ = ["NpuFusedAdamW"]


class NpuFusedAdamW(_AdamW):
    """`torch.optim.AdamW`, with torch_npu's arguments."""

    def __init__(
        self,
        params: _ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad)
