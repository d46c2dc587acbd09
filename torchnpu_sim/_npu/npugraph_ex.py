"""The parts of npugraph_ex that `torch.npu` offers. They load Dynamo when they are called."""

from typing import Any

__all__ = ["compile_fx", "register_replacement"]


def compile_fx(gm: Any, example_inputs: Any = None, options: Any = None) -> Any:
    """Compiles an ATen graph, as a compiler in one's own call of AOTAutograd."""
    from .._compile import compiler

    return compiler.compile_fx(gm, example_inputs, options)


def register_replacement(*args: Any, **kwargs: Any) -> None:
    """`npugraph_ex.register_replacement(search_fn, replace_fn, example_inputs, ...)`."""
    from .._compile import compiler

    compiler.GraphCompiler.patterns.register_replacement(*args, **kwargs)
