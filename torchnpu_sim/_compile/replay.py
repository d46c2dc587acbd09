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
        **options: Any,
    ) -> None:
        self._graph, self._buffers = _npu.NPUGraph(), buffers
        captured = [buffers.get(position, arg) for position, arg in enumerate(args)]
        with _npu.graph(self._graph, **options):
            self._results = module(*captured)
        self._inputs_by_memory = {
            _memory_of(arg): (position, arg.storage_offset())
            for position, arg in enumerate(captured)
            if isinstance(arg, Tensor) and arg.numel()
        }

    def replay(self, args: Sequence[Any], *, clone: bool) -> Any:
        for position, buffer in self._buffers.items():
            if buffer.data_ptr() != args[position].data_ptr():
                _copy(args[position], buffer)
        self._graph.replay()

        def hand_out(result: Tensor) -> Tensor:
            if source := self._inputs_by_memory.get(_memory_of(result)):  # a view of that input
                position, captured_offset = source
                given: Tensor = args[position]
                offset = given.storage_offset() + result.storage_offset() - captured_offset
                return given.detach().as_strided(result.shape, result.stride(), offset)
            return _copy(result, _empty_twin(result)) if clone else result.detach()

        results = map_tensors(hand_out, self._results)
        # Autograd makes a gradient that nobody else holds the `grad`, for a replay to overwrite.
        self._lent = None if clone else results
        return results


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
        self._stream = _npu.Stream(device)
        self._captures: dict[Hashable, tuple[object, _Capture]] = {}
        self._gave_up = False

    def __call__(self, *args: Any) -> Any:
        key = self._key(args)
        if key not in self._captures and len(self._captures) == self._config.capture_limit.value:
            self._give_up()
        if self._gave_up:
            return self._module(*args)
        with _npu.device(self._device), torch.no_grad():
            return self._capture_for(key, args).replay(args, clone=bool(self._config.clone_output))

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
            capture = _Capture(
                self._module,
                args,
                self._buffers(args),
                pool=self._pool,
                stream=self._stream,
                capture_error_mode=self._config.capture_error_mode.value,
            )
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


def _copy(source: Tensor, twin: Tensor) -> Tensor:
    if 0 in twin.stride():  # `copy_` refuses an expanded target
        once = tuple(slice(None if stride else 1) for stride in twin.stride())
        twin[once].copy_(source[once])
        return twin
    return twin.copy_(source)


def _memory_of(tensor: Tensor) -> tuple[int, torch.dtype]:
    return tensor.untyped_storage().data_ptr(), tensor.dtype
