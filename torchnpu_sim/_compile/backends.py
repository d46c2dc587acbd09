"""The backends that `torch.compile` finds by name, through the stand-in's entry points."""

from collections.abc import Callable, Sequence
from typing import Any

from torch.fx import GraphModule

from . import npugraphs as _npugraphs
from .compiler import GraphCompiler, TorchairCompiler


def npu(module: GraphModule, examples: Sequence[Any], **kwargs: Any) -> Any:
    return TorchairCompiler.get_npu_backend()(module, examples, **kwargs)


def npugraph_ex(module: GraphModule, examples: Sequence[Any], **kwargs: Any) -> Any:
    return GraphCompiler.get_npu_backend()(module, examples, **kwargs)


class _NpuGraphs:
    def __call__(
        self, module: GraphModule, examples: Sequence[Any], **_: Any
    ) -> Callable[..., Any]:
        return _npugraphs.compile_graph(module, examples)

    def reset(self) -> None:
        """Called by `torch.compiler.reset`."""
        _npugraphs.steps.reset()


npugraphs = _NpuGraphs()
