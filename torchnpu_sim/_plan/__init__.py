"""`torchnpu-sim plan`: what it does around its command, and within each process of it."""

import os

REQUEST_VARIABLE = "_TORCHNPU_SIM_PLAN_REQUEST"


def join_if_asked() -> None:
    """Makes this process a part of the plan whose command has started it, if there is one."""
    if REQUEST_VARIABLE in os.environ:
        from . import files, process  # here, to keep them out of every import

        files.require_view()
        process.start()
