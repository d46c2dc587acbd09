"""Frees what a failed backward pass leaves behind.

For an npu, backward runs on the calling thread. When a node raises, the engine returns at once, and
the tasks that were ready stay in that thread's queue with their gradients and saved tensors. The
next pass discards them before it does anything else, so an empty one is enough.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from .. import _C
from .private import skipped_by_dynamo


def discard_tasks_after_errors(run_backward: Callable[..., Any]) -> Callable[..., Any]:
    engine = torch.autograd.Variable._execution_engine
    current_pass = torch._C._current_graph_task_id
    unused = torch.empty(0, device="cpu", requires_grad=True)

    @functools.wraps(run_backward)
    @skipped_by_dynamo
    def run_or_clean_up(*args: Any, **kwargs: Any) -> Any:
        try:
            return run_backward(*args, **kwargs)
        except BaseException:
            is_nested = current_pass() != -1  # then the outer pass goes on with the same queue
            if _C.started() and not is_nested and not _is_compiled():
                # `grad` of no outputs runs no operator, and unlike `backward` works inside vmap.
                engine.run_backward((), (), False, False, (unused,), allow_unreachable=True)
            raise

    return run_or_clean_up


def _is_compiled() -> bool:
    """Compiled autograd has no queue, and would compile the empty pass."""
    module = sys.modules.get("torch._dynamo.compiled_autograd")
    return getattr(module, "compiled_autograd_enabled", False)
