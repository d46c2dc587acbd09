"""The patch that refuses to send device memory to another process."""

import functools
import threading
from collections.abc import Callable
from multiprocessing.queues import Queue
from multiprocessing.reduction import ForkingPickler
from typing import Any, NoReturn

import torch

from .. import _unsimulated


def refuse_npu_storage(reduce_storage: Callable[..., Any]) -> Callable[..., Any]:
    """Every tensor that `multiprocessing` sends comes down to its storages."""

    @functools.wraps(reduce_storage)
    def reduce_or_refuse(storage: torch.UntypedStorage) -> Any:
        if storage.device.type != "npu":
            return reduce_storage(storage)
        error = _unsimulated.limit(
            "torch.multiprocessing",
            "an npu tensor cannot be sent to another process; send it on the CPU",
        )
        if _is_feeding_a_queue():
            return _raise_on_arrival, (error,)
        raise error

    ForkingPickler.register(torch.UntypedStorage, reduce_or_refuse)
    return reduce_or_refuse


def _is_feeding_a_queue() -> bool:
    """Whether this is the thread that pickles for a `Queue`, after `put` has returned.

    It would print an error and drop the item, for which the receiver would then wait for ever.
    An executor's queue has a handler of its own, which gives the error to the sender.
    """
    only_prints = vars(Queue)["_on_queue_feeder_error"].__func__
    return any(argument is only_prints for argument in vars(threading.current_thread())["_args"])


def _raise_on_arrival(error: NotImplementedError) -> NoReturn:
    raise error
