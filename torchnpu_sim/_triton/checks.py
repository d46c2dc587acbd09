"""What triton-ascend's compiler and launcher would say of a kernel."""

import math
import os
from collections.abc import Mapping
from typing import Any

import torch

from .. import _C, _npu, _unsimulated
from .numerics import Array
from .routing import tensors_in

_MOST_PROGRAMS = 65535
_BASE_FORMATS = (None, 0, 1, 2, 30)  # none given, NCHW, NHWC, ND and NCDHW
_NOT_IN_MEMORY = ("uint32", "fp64")
# The fields of triton-ascend's NPUOptions, and what Triton itself adds to a launch.
_OPTIONS = frozenset(
    """
    add_auto_scheduling allow_fp8e4nv allowed_dot_input_precisions arch auto_blockify_size
    auto_tile_and_bind_subblock auto_vectorize_v2_max_fused_ops_num bisheng_options cluster_dims
    compile_mode compile_on_910_95 debug default_dot_input_precision deprecated_fp8_dtypes
    disable_auto_inject_block_sync disable_size_align_for_cast disable_tightly_coupled_buffer_reuse
    enable_auto_bind_sub_block enable_auto_vectorize_v2 enable_bishengir_simt_optimization
    enable_cce_vf_auto_sync enable_cce_vf_remove_membar enable_drop_unit_dims enable_flatten
    enable_fp_fusion enable_hivm_auto_cv_balance enable_mask_fallback_conversion enable_mixed_cv
    enable_nd2nz_on_vector enable_persistent enable_select_analysis enable_sync_block_lock
    enable_ubuf_saving enable_vf_fusion enable_warp_specialization extern_libs force_simt_only
    force_simt_template hfusion_enable_multiple_consumer_fusion inject_barrier_all inject_block_all
    kernel_name limit_auto_multi_buffer_of_local_buffer
    limit_auto_multi_buffer_only_for_local_buffer llvm_version max_num_imprecise_acc_default
    mix_mode multibuffer num_buffers_warp_spec num_consumer_groups num_ctas num_stages num_warps
    optimize_dynamic_offset optimize_epilogue parallel_mode prevec_max_fused_ops_num
    reg_dec_producer reg_inc_consumer sanitize_overflow set_workspace_multibuffer
    shared_mem_dynamic_size simt_stack_limit stream supported_fp8_dtypes sync_solver
    tile_mix_cube_loop tile_mix_vector_loop unit_flag use_bytecode vf_merge_level warp_size
    """.split()  # noqa: SIM905
)


def check_tensors(kernel: str, arguments: Mapping[str, Any]) -> None:
    current = _npu.current_device()
    for name, value in arguments.items():
        for tensor in tensors_in([value]):
            if not _is_plain(tensor):
                raise TypeError(f"{kernel}: '{name}' is not a dense tensor with memory of its own.")
            device = tensor.device
            is_null = device.type == "cpu" and tensor.numel() == 0
            if (device.type, device.index) != ("npu", current) and not is_null:
                _C.record_finding("refusal", kernel, f"mixes devices: npu:{current} and {device}")
                raise ValueError(
                    f"{kernel}: Triton launches on the current device, npu:{current}, "
                    f"but the argument '{name}' is on {device}."
                )
            if not is_null and _has_private_format(tensor):
                raise _unsimulated.limit(kernel, f"the bytes of '{name}' are in a private format")


def _is_plain(tensor: torch.Tensor) -> bool:
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return tensor.layout == torch.strided and not is_wrapper


def _has_private_format(tensor: torch.Tensor) -> bool:
    """A chip's kernel would see tiles, where the bytes here lie in rows."""
    return _C.storage_format(tensor) not in _BASE_FORMATS and _C.follows_a_real_chip()


def check_options(kernel: str, options: Mapping[str, Any]) -> None:
    """Only a warning, since the list differs between releases."""
    for name in sorted(options.keys() - _OPTIONS):
        detail = f"'{name}' is no parameter and no known option; triton-ascend raises KeyError"
        _C.record_finding("kernel_warning", kernel, detail)


def check_grid(kernel: str, grid: tuple[int, ...]) -> None:
    if not 1 <= len(grid) <= 3 or min(grid) < 0:
        raise ValueError(f"{kernel}: a grid has one to three sizes, none negative, but got {grid}.")
    lifted = os.environ.get("TRITON_ALL_BLOCKS_PARALLEL", "").lower() in ("1", "true")
    if math.prod(grid) > _MOST_PROGRAMS and not lifted and _C.follows_a_real_chip():
        detail = f"a grid has at most {_MOST_PROGRAMS} programs"
        _C.record_finding("refusal", kernel, detail)
        raise RuntimeError(
            f"{kernel}: {detail}, but {grid} has {math.prod(grid)}. "
            "Use larger blocks, or set TRITON_ALL_BLOCKS_PARALLEL=1."
        )


class Checks:
    """Watches one run of a kernel."""

    def __init__(self, kernel: str, multibuffer: bool | None) -> None:
        self._kernel = kernel
        self._real_chip = _C.follows_a_real_chip()
        self._is_950 = _C.settings().chip.name.startswith("Ascend950")
        self._multibuffer = not self._is_950 if multibuffer is None else multibuffer
        self._largest_block = 0
        self._uses_cube = False

    def warn(self, detail: str) -> None:
        _C.record_finding("kernel_warning", self._kernel, detail)

    def error(self, detail: str, particulars: str) -> Exception:
        """Counts the error, and returns it to be raised."""
        _C.record_finding("kernel_error", self._kernel, detail)
        return RuntimeError(f"{self._kernel}: {detail}: {particulars}.")

    def on_transfer(self, operation: str, dtype: Any, block: Array) -> None:
        self._largest_block = max(self._largest_block, block.nbytes)
        if dtype.name in _NOT_IN_MEMORY:
            self._warn_of_dtype(operation, dtype)

    def on_transpose(self, dtype: Any) -> None:
        if dtype.name == "int64":
            self._warn_of_dtype("tl.trans", dtype)

    def on_gather(self, dtype: Any) -> None:
        if not (dtype.is_floating() or dtype.is_int8()):
            self._warn_of_dtype("tl.gather", dtype)

    def on_dot(self, allow_tf32: bool) -> None:
        self._uses_cube = True
        if allow_tf32 and self._real_chip:
            self.warn("triton-ascend refuses allow_tf32=True; use input_precision='hf32'")

    def finish(self) -> None:
        """The operands of `dot` go to the cube's buffers, so such a kernel is not judged."""
        room = (256 if self._is_950 else 192) // (2 if self._multibuffer else 1)
        if self._real_chip and not self._uses_cube and self._largest_block > room * 1024:
            buffering = " with double buffering" if self._multibuffer else ""
            self.warn(f"one block exceeds the {room} KiB of the unified buffer{buffering}")

    def _warn_of_dtype(self, operation: str, dtype: Any) -> None:
        if self._real_chip:
            self.warn(f"triton-ascend does not list {dtype.name} for {operation}")
