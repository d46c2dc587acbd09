"""Runs an ATen graph by capturing it once for each set of sizes and addresses."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

from .. import _npu
from .._compat.private import map_tensors
from . import inputs
from .configs import GraphConfig


class _Capture:
    """A captured graph, the buffers that it reads its inputs from, and its results."""

    def __init__(
        self,
        module: GraphModule,
        args: Sequence[Any],
        buffers: dict[int, Tensor],
        pool: tuple[int, int] | None,
        error_mode: str,
    ) -> None:
        self._graph, self._buffers = _npu.NPUGraph(), buffers
        with _npu.graph(self._graph, pool, _npu.Stream(), capture_error_mode=error_mode):
            self._results = module(*(buffers.get(i, arg) for i, arg in enumerate(args)))

    def replay(self, args: Sequence[Any]) -> Any:
        for position, buffer in self._buffers.items():
            if buffer.data_ptr() != args[position].data_ptr():
                _unexpanded(buffer).copy_(_unexpanded(args[position]))
        self._graph.replay()
        # New aliases, since the caller may reshape them. Holding them keeps autograd from taking
        # one as a `grad`, which the next replay would overwrite.
        self._lent = map_tensors(Tensor.detach, self._results)
        return self._lent


class ReplayedGraph:
    """Parameters and inputs that are written are used where they are. The others are copied."""

    def __init__(
        self,
        module: GraphModule,
        config: GraphConfig,
        device: torch.device,
        parameters: Collection[int],
    ) -> None:
        self._module, self._config, self._device = module, config, device
        self._parameters = parameters
        self._written, self._lengths = inputs.written(module.graph), inputs.lengths(module.graph)
        self._pool = config.use_graph_pool.value
        if self._pool is None and config.reuse_graph_pool_in_same_fx:
            self._pool = _npu.graph_pool_handle()
        self._captures: dict[Hashable, tuple[object, _Capture]] = {}
        self._gave_up = False

    def __call__(self, *args: Any) -> Any:
        key = self._key(args)
        if key not in self._captures and len(self._captures) == self._config.capture_limit.value:
            self._give_up()
        if self._gave_up:
            return self._module(*args)
        with _npu.device(self._device), torch.no_grad():
            results = self._capture_for(key, args).replay(args)
            return map_tensors(Tensor.clone, results) if self._config.clone_output else results

    def _key(self, args: Sequence[Any]) -> Hashable:
        """Each key has a capture of its own, and counts towards the limit."""

        def part(position: int, arg: Any) -> Hashable:
            if not isinstance(arg, Tensor):
                return None if position in self._lengths else repr(arg)
            may_move = self._is_parameter(position, arg) and not self._config.frozen_parameter
            return arg.shape, arg.stride(), arg.data_ptr() if may_move else None

        return tuple(part(position, arg) for position, arg in enumerate(args))

    def _capture_for(self, key: Hashable, args: Sequence[Any]) -> _Capture:
        """A capture is replaced if it writes to other addresses, or has other lengths."""
        frozen = (
            [args[i].data_ptr() for i in self._written if not args[i].is_cpu],
            [torch.as_tensor(args[i]).tolist() for i in self._lengths],
        )
        if self._config.force_recapture or self._captures.get(key, (None,))[0] != frozen:
            mode = self._config.capture_error_mode.value
            capture = _Capture(self._module, args, self._buffers(args), self._pool, mode)
            self._captures[key] = frozen, capture
        return self._captures[key][1]

    def _buffers(self, args: Sequence[Any]) -> dict[int, Tensor]:
        """Without `clone_input`, the first call's tensors are the buffers of the later ones."""
        return {
            position: _empty_twin(arg) if self._config.clone_input else arg.detach()
            for position, arg in enumerate(args)
            if isinstance(arg, Tensor) and not arg.is_cpu
            if position not in self._written and not self._is_parameter(position, arg)
        }

    def _is_parameter(self, position: int, tensor: Tensor) -> bool:
        return position in self._parameters or isinstance(tensor, torch.nn.Parameter)

    def _give_up(self) -> None:
        warnings.warn(
            f"The capture_limit of {len(self._captures)} graphs is reached, so this compiled "
            "function will fall back to eager execution. Each new size or address of a parameter "
            "takes a capture.",
            stacklevel=2,
        )
        self._captures.clear()
        self._gave_up = True


def _empty_twin(tensor: Tensor) -> Tensor:
    """It has the same strides, which the graph's views rely on."""
    if tensor.is_contiguous():
        return torch.empty_like(tensor)  # which also keeps a private format
    return tensor.new_empty_strided(tensor.shape, tensor.stride())


def _unexpanded(tensor: Tensor) -> Tensor:
    if 0 not in tensor.stride():
        return tensor
    return tensor[tuple(slice(None if stride else 1) for stride in tensor.stride())]
