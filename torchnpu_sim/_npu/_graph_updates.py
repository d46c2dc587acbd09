"""`auto_dispatch_capture`: makes each attention call a task group, which `update` calls again."""

import contextlib
import copy
import functools
import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from .. import _C
from .._compat import private
from . import streams
from ._external_event import ExternalEvent

_Call = tuple[Any, Sequence[Any], dict[str, Any]]  # an operator, its arguments and its keywords
_Handler = TypeVar("_Handler", bound="type[NpuGraphOpHandler]")


@dataclass
class _Record:
    """A captured call. Handlers read it by these names."""

    op_cache_entry: Any
    args: list[Any]
    kwargs: dict[str, Any]
    handle: _C.TaskGroupHandle
    event: ExternalEvent


class NpuGraphOpHandler:
    """Says how an operator is captured and updated. It is used as a class, with no instance.

    A keyword argument of the captured call is updated by its name. `UPDATE_SPECS` names others: it
    maps an operator to entries `("arg", position, key)` and `("kwarg", keyword, key)`.
    """

    UPDATE_SPECS: ClassVar[dict[str, list[tuple[str, Any, str]]]] = {}

    @classmethod
    def prepare_capture(cls, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> _Call:
        """The call to capture. It must write to given tensors, so that an update writes there."""
        return func, args, kwargs

    @classmethod
    def postprocess_result(cls, result: Any, kwargs: dict[str, Any]) -> Any:
        return result

    @classmethod
    def get_update_specs(cls, op_name: str) -> list[tuple[str, Any, str]]:
        return cls.UPDATE_SPECS.get(op_name, [])

    @classmethod
    def update_args(cls, dispatch_record: _Record, update_input: Mapping[str, Any]) -> None:
        for kind, place, key in cls.get_update_specs(dispatch_record.op_cache_entry.__name__):
            if key in update_input and kind == "kwarg":
                dispatch_record.kwargs[place] = update_input[key]
            elif key in update_input and kind == "arg" and place < len(dispatch_record.args):
                dispatch_record.args[place] = update_input[key]

    @classmethod
    def record_wrap_kwarg(cls, key: str, value: Any, tensor_param_names: Sequence[str]) -> Any:
        return _remember(value)


_handlers: dict[str, type[NpuGraphOpHandler]] = {}


def register_npu_graph_handler(op_names: str | Sequence[str]) -> Callable[[_Handler], _Handler]:
    """A decorator of a handler's class. A name has no namespace, as in "my_op.default"."""

    def register(handler: _Handler) -> _Handler:
        for name in [op_names] if isinstance(op_names, str) else op_names:
            if name in _handlers:
                message = "%s replaces %s as the graph handler of %s"
                logging.getLogger("torchnpu_sim").warning(message, handler, _handlers[name], name)
            _handlers[name] = handler
        return handler

    return register


@register_npu_graph_handler(
    [
        f"npu_fused_infer_attention_score{version}.{overload}"
        for version in ("", "_v2")
        for overload in ("default", "out")
    ]
)
class _FusedAttention(NpuGraphOpHandler):
    @classmethod
    def prepare_capture(cls, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> _Call:
        if "out" not in kwargs:
            meta_args, meta_kwargs = private.map_tensors(_on_meta, (args, kwargs))
            results = func(*meta_args, **meta_kwargs)
            kwargs = kwargs | {"out": [args[0].new_empty(r.shape, dtype=r.dtype) for r in results]}
        return func.overloadpacket.out, args, kwargs

    @classmethod
    def postprocess_result(cls, result: Any, kwargs: dict[str, Any]) -> Any:
        return tuple(kwargs["out"])


@register_npu_graph_handler(["_npu_paged_attention.default", "npu_multi_head_latent_attention.out"])
class _PagedAttention(NpuGraphOpHandler):
    UPDATE_SPECS: ClassVar = {
        "_npu_paged_attention.default": [("arg", 7, "context_lens")],
        "npu_multi_head_latent_attention.out": [("arg", 5, "context_lens")],
    }


class UpdatableCalls(private.DispatchMode):
    """While it is entered, a call with a handler is captured to wait for its update."""

    def __init__(self) -> None:
        super().__init__()
        self.graph_dispatch_records: list[_Record] = []

    @property
    def update_stream(self) -> streams.Stream:
        return _update_stream(streams.current_stream().device)

    @private.hidden_from_dynamo
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        handler = _handlers.get(func.__name__)
        should_handle = getattr(handler, "should_handle", lambda *call: True)
        if handler is None or not should_handle(func, args, kwargs):
            return func(*args, **kwargs)
        func, args, kwargs = handler.prepare_capture(func, args, kwargs)
        stream, event = streams.current_stream(), ExternalEvent()
        event.wait(stream)
        event.reset(stream)
        _C.begin_task_group(stream)
        try:
            result = func(*args, **kwargs)
        finally:
            handle = _C.end_task_group(stream)
        tensors = [name for name, value in kwargs.items() if isinstance(value, Tensor)]
        keywords = {k: handler.record_wrap_kwarg(k, v, tensors) for k, v in kwargs.items()}
        record = _Record(func, _remember(list(args)), keywords, handle, event)
        self.graph_dispatch_records.append(record)
        return handler.postprocess_result(result, kwargs)

    def update(self, updates: Sequence[Mapping[str, Any]]) -> None:
        """Takes one mapping for all calls, or one for each."""
        records = self.graph_dispatch_records
        if not isinstance(updates, Sequence) or not all(isinstance(u, Mapping) for u in updates):
            raise TypeError(f"cpu_update_input must be a list of dicts, but is {updates!r}")
        if len(updates) not in (1, len(records)):
            raise RuntimeError(
                f"there are {len(records)} operators that need to be updated, but "
                f"cpu_update_input has {len(updates)} elements: give one for all, or one for each"
            )
        stream = self.update_stream
        with streams.stream(stream):
            records[:] = map(_call_again, records, itertools.cycle(updates))
        for record in records:
            record.event.record(stream)


def _call_again(captured: _Record, update: Mapping[str, Any]) -> _Record:
    """Replaces the call's task group. If the operator refuses, the group stays as it was."""
    kwargs = {key: update.get(key, value) for key, value in captured.kwargs.items()}
    record = replace(captured, args=list(captured.args), kwargs=kwargs)
    operator, stream = record.op_cache_entry, streams.current_stream()
    _handlers.get(operator.__name__, NpuGraphOpHandler).update_args(record, update)
    _C.begin_task_update(stream, record.handle)
    try:
        operator(*record.args, **record.kwargs)
    except BaseException:
        with contextlib.suppress(RuntimeError):  # that the update has too few operators
            _C.end_task_update(stream)
        raise
    _C.end_task_update(stream)
    return record


@functools.cache
def _update_stream(device: torch.device) -> streams.Stream:
    return streams.Stream(device)


def _on_meta(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, device="meta")


def _remember(value: Any) -> Any:
    """The host's values are copied, and device memory is not kept alive."""
    if isinstance(value, list | tuple):
        return type(value)(map(_remember, value))
    if isinstance(value, Tensor) and value.device.type == "npu":
        return _C.weak_alias(value)
    return copy.deepcopy(value)
