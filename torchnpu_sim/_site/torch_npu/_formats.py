"""Storage formats. Here a format is a label on a storage: the bytes are laid out as on the CPU."""

import enum

import torch

_LABEL = "_npu_format"  # torch keeps a storage's Python object for as long as the storage


class Format(enum.IntEnum):
    """The layouts that a chip can give to a storage."""

    UNDEFINED = -1
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    NC1HWC0_C04 = 12
    HWCN = 16
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33
    NC = 35
    NCL = 47
    FRACTAL_NZ_C0_16 = 50
    FRACTAL_NZ_C0_32 = 51
    FRACTAL_NZ_C0_2 = 52
    FRACTAL_NZ_C0_4 = 53
    FRACTAL_NZ_C0_8 = 54

    def __str__(self) -> str:
        return self.name


_BASE_FORMATS = {Format.NCHW, Format.NHWC, Format.ND, Format.NCDHW}
_DEFAULT_BY_RANK = {4: Format.NCHW, 5: Format.NCDHW}


def check_on_npu(function: str, *tensors: torch.Tensor) -> None:
    for tensor in tensors:
        if not isinstance(tensor, torch.Tensor):
            raise TypeError(f"{function} expects a tensor, but got {type(tensor).__name__}")
        if tensor.device.type != "npu":
            raise RuntimeError(f"{function} expects an npu tensor, but got one on {tensor.device}")


def refuse_options(function: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise NotImplementedError(
                f"{function}: {name} is not simulated. This is the simulator's limit, "
                "not the chip's."
            )


def get_npu_format(tensor: torch.Tensor) -> Format:
    """The format of the tensor's storage, which its views share."""
    check_on_npu("get_npu_format", tensor)
    owner = tensor if tensor._base is None else tensor._base
    return getattr(tensor.untyped_storage(), _LABEL, _DEFAULT_BY_RANK.get(owner.dim(), Format.ND))


def npu_format_cast(
    self: torch.Tensor,
    acl_format: int | torch.Tensor,
    *,
    customize_dtype: object = None,
    input_dtype: object = None,
) -> torch.Tensor:
    """The same values in another format. Between base formats, this relabels and returns `self`."""
    refuse_options("npu_format_cast", customize_dtype=customize_dtype, input_dtype=input_dtype)
    target, moves_bytes = _plan("npu_format_cast", self, acl_format)
    result = self.clone(memory_format=torch.contiguous_format) if moves_bytes else self
    setattr(result.untyped_storage(), _LABEL, target)
    return result


def npu_format_cast_(
    self: torch.Tensor,
    acl_format: int | torch.Tensor,
    *,
    customize_dtype: object = None,
    input_dtype: object = None,
) -> torch.Tensor:
    """`npu_format_cast` in place."""
    refuse_options("npu_format_cast_", customize_dtype=customize_dtype, input_dtype=input_dtype)
    target, _ = _plan("npu_format_cast_", self, acl_format)
    setattr(self.untyped_storage(), _LABEL, target)
    return self


def _plan(function: str, tensor: torch.Tensor, wanted: int | torch.Tensor) -> tuple[Format, bool]:
    """The format that a cast gives, and whether a chip would move bytes for it."""
    check_on_npu(function, tensor)
    if isinstance(wanted, torch.Tensor):
        check_on_npu(function, wanted)
        wanted = get_npu_format(wanted)
    if wanted == Format.UNDEFINED or wanted not in list(Format):
        raise RuntimeError(f"{function}: unknown format {wanted!r}; see torch_npu.Format")
    current, target = get_npu_format(tensor), Format(wanted)
    if current == target or {current, target} <= _BASE_FORMATS:
        return target, False
    if target in (Format.NCHW, Format.ND):
        target = Format.NCHW if tensor.dim() == 4 else Format.ND
    elif target == Format.FRACTAL_NZ and tensor.dim() < 2:
        target = Format.ND
    return target, True
