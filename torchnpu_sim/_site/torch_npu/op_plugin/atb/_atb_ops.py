"""Where torch_npu loads ATB."""

from torchnpu_sim._compat import namespace as _namespace


def _register_atb_extensions() -> None:
    """Defines `torch.ops.atb.*` now, and not at their first use."""
    _namespace.define_reference_operators()
