"""Graph capture and replay; see docs/guide/graphs.md."""

import contextlib
import gc
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch

from .. import _C
from .._compat import private
from ._devices import synchronize
from ._graph_updates import UpdatableCalls
from ._graphed_callables import make_graphed_callables
from ._state import init
from .memory import empty_cache
from .streams import Stream, StreamContext, is_current_stream_capturing

__all__ = [
    "NPUGraph",
    "graph",
    "graph_pool_handle",
    "graph_task_group_begin",
    "graph_task_group_end",
    "graph_task_update_begin",
    "graph_task_update_end",
    "is_current_stream_capturing",
    "make_graphed_callables",
]

_Pool = tuple[int, int]
_MODES = ("global", "thread_local", "relaxed")
_pool_numbers = itertools.count(1)


def graph_pool_handle() -> _Pool:
    """The name of a new memory pool, for graphs to share."""
    return 0, next(_pool_numbers)


class NPUGraph:
    """Work that is recorded once, with its addresses and scalars, and replayed at will."""

    def __init__(self) -> None:
        init()
        self._graph = private.AcceleratorGraph(False)
        self.auto_dispatch_capture = False
        self.graph_dispatch_mode = UpdatableCalls()

    def capture_begin(self, pool: _Pool | None = None, capture_error_mode: str = "global") -> None:
        """From now on, work on the current stream is recorded and does not run."""
        if capture_error_mode not in _MODES:
            raise RuntimeError(
                f"Unknown capture_error_mode {capture_error_mode!r}: expected one of {_MODES}"
            )
        self._graph.capture_begin(pool, capture_error_mode)  # type: ignore[arg-type]

    def capture_end(self) -> None:
        """Ends the capture, on the stream that it began on."""
        self._graph.capture_end()

    def replay(self) -> None:
        """Gives the recorded work to the current stream."""
        self._graph.replay()

    def reset(self) -> None:
        """Forgets the work, and lets go of the pool."""
        self._graph.reset()
        self.graph_dispatch_mode = UpdatableCalls()

    def update(self, cpu_update_input: Sequence[Mapping[str, Any]]) -> None:
        """Gives attention its lengths for one replay: one dict for all calls, or one for each."""
        if not self.auto_dispatch_capture:
            raise RuntimeError("only a graph captured with auto_dispatch_capture=True can update")
        self.graph_dispatch_mode.update(cpu_update_input)

    def pool(self) -> _Pool:
        """The graph's memory pool, for a later capture to share."""
        return self._graph.pool()

    def register_generator_state(self, generator: torch.Generator) -> None:
        """Only checks its argument, since a generator that a capture uses registers itself."""
        if not isinstance(generator, torch.Generator) or generator.device.type != "npu":
            raise RuntimeError(f"Expected an npu generator, but got {generator!r}")

    def enable_debug_mode(self) -> None:
        """Changes nothing: `debug_dump` always works."""

    def debug_dump(self, debug_path: str | os.PathLike[str]) -> None:
        """Writes the graph's tasks as a JSON list, each with its name, stream and line."""
        self._graph.debug_dump(os.fspath(debug_path))


class graph:
    """Captures a `with` block, on `stream` or on a side stream that all captures share."""

    default_capture_stream: ClassVar[Stream | None] = None

    def __init__(
        self,
        npu_graph: NPUGraph,
        pool: _Pool | None = None,
        stream: torch.Stream | None = None,
        auto_dispatch_capture: bool = False,
        capture_error_mode: str = "global",
    ) -> None:
        if graph.default_capture_stream is None:
            graph.default_capture_stream = Stream()
        self.npu_graph = npu_graph
        self.pool = pool
        self.capture_stream = graph.default_capture_stream if stream is None else stream
        self.auto_dispatch_capture = auto_dispatch_capture
        self.capture_error_mode = capture_error_mode
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> None:
        synchronize()
        if torch.compiler.config.force_cudagraph_gc:
            gc.collect()
        empty_cache()
        with contextlib.ExitStack() as exits:
            exits.enter_context(StreamContext(self.capture_stream))
            self.npu_graph.capture_begin(self.pool, capture_error_mode=self.capture_error_mode)
            exits.callback(self.npu_graph.capture_end)
            self.npu_graph.auto_dispatch_capture = self.auto_dispatch_capture
            if self.auto_dispatch_capture:
                exits.enter_context(self.npu_graph.graph_dispatch_mode)
            self._exits = exits.pop_all()

    def __exit__(self, *exception: Any) -> None:
        self._exits.__exit__(*exception)


def graph_task_group_begin(stream: torch.Stream) -> None:
    """In a capture, starts a group of operators that can be replaced later."""
    _C.begin_task_group(stream)


def graph_task_group_end(stream: torch.Stream) -> _C.TaskGroupHandle:
    """Ends the group, and returns the handle for its updates."""
    return _C.end_task_group(stream)


def graph_task_update_begin(stream: torch.Stream, handle: _C.TaskGroupHandle) -> None:
    """From now on, operators on `stream` do not run, but replace those of the group."""
    _C.begin_task_update(stream, handle)


def graph_task_update_end(stream: torch.Stream) -> None:
    """Ends the update, which must have the same number and kinds of operators as the group."""
    _C.end_task_update(stream)
