"""Captures functions into graphs."""

import sys

import torch


def captured(function, **options):
    """The graph of `function()`, and what that returned."""
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph, **options):
        result = function()
    return graph, result


def here(offset=0):
    """The caller's file and line, as messages give them."""
    frame = sys._getframe(1)
    return f"{frame.f_code.co_filename}:{frame.f_lineno + offset}"
