"""The fused optimizer that transformers offers."""

import torch as _torch
from torch.optim import AdamW as _AdamW
from torch.optim.optimizer import ParamsT as _ParamsT

from torchnpu_sim import _C
from torchnpu_sim._npu._state import report_divergence as _report_divergence

__all__ = ["NpuFusedAdamW"]


class NpuFusedAdamW(_AdamW):
    """`torch.optim.AdamW`, with torch_npu's arguments. It reports what the real one cannot do."""

    # Each parameter's gradient at the first step, which torch_npu moves into one buffer for good.
    _fused_gradients: dict[_torch.Tensor, _torch.Tensor] | None = None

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
        self.register_step_post_hook(NpuFusedAdamW._check_step)

    def zero_grad(self, set_to_none: bool | None = None) -> None:
        """By default it keeps the gradients and zeroes them, except on the ideal chip."""
        if set_to_none:
            _diverges("zero_grad", "torch_npu raises ValueError for set_to_none=True")
            self._fused_gradients = None
        if set_to_none is None:
            set_to_none = not self._is_on_a_real_chip()
        super().zero_grad(set_to_none)

    def _parameters(self) -> list[_torch.Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def _is_on_a_real_chip(self) -> bool:
        return any(p.device.type == "npu" for p in self._parameters()) and _C.follows_a_real_chip()

    def _check_step(self, *arguments: object) -> None:
        if not self._is_on_a_real_chip():
            return
        gradients = {p: p.grad for p in self._parameters() if p.grad is not None}
        for dtype in {p.dtype for p in gradients} - {_torch.float16, _torch.float32}:
            _diverges("step", f"torch_npu raises TypeError for parameters of {dtype}")
        fused = self._fused_gradients
        if fused and any(fused.get(p) is not gradient for p, gradient in gradients.items()):
            _diverges(
                "step",
                "torch_npu reads only the gradient tensors of the first step, and these are "
                "others; clear them with the optimizer's zero_grad(), not the module's",
            )
        self._fused_gradients = gradients


def _diverges(method: str, detail: str) -> None:
    _report_divergence(f"NpuFusedAdamW.{method}", detail)
