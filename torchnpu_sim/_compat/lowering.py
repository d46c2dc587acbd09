"""The private parts of torch's compiler that the backends use, for review at each torch release."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.mutation_guard import GenerationTracker
from torch._functorch import config
from torch._functorch.aot_autograd import make_boxed_compiler
from torch._guards import TracingContext, detect_fake_mode
from torch._inductor import pattern_matcher
from torch._inductor.utils import get_first_incompatible_cudagraph_node
from torch.fx import GraphModule, Node

GraphCompiler = Callable[[GraphModule, Sequence[Any]], Callable[..., Any]]


class Patterns(pattern_matcher.PatternMatcherPass):
    def register_replacement(
        self,
        search_fn: Any,
        replace_fn: Any,
        example_inputs: Iterable[Any],
        trace_fn: Any = pattern_matcher.fwd_only,
        extra_check: Callable[[pattern_matcher.Match], bool] = lambda match: True,
        search_fn_pattern: pattern_matcher.PatternExpr | None = None,
        scalar_workaround: dict[str, float | int] | None = None,
        skip_duplicates: bool = False,
    ) -> None:
        """Has each later graph call `replace_fn` where it does what `search_fn` does."""
        pattern_matcher.register_replacement(
            search_fn,
            replace_fn,
            list(example_inputs),
            trace_fn,
            self,
            extra_check=extra_check,
            search_fn_pattern=search_fn_pattern,
            scalar_workaround=scalar_workaround,
            skip_duplicates=skip_duplicates,
        )


def lower_to_aten(
    module: GraphModule,
    examples: Sequence[Any],
    inference: GraphCompiler,
    forward: GraphCompiler,
    backward: GraphCompiler,
    decompositions: dict[Any, Callable[..., Any]] | None = None,
    *,
    keep_writes: bool,
) -> Callable[..., Any]:
    """With `keep_writes` the graphs change their inputs; otherwise AOTAutograd does, afterwards."""
    backend = aot_autograd(
        inference_compiler=make_boxed_compiler(inference),
        fw_compiler=make_boxed_compiler(forward),
        bw_compiler=make_boxed_compiler(backward),
        decompositions=decompositions,
        keep_inference_input_mutations=keep_writes,
    )
    # `aot_compile`, which vLLM uses, forces a cache that can hold only Inductor's results.
    with config.patch(force_autograd_cache=False, bundled_autograd_cache=False):
        return backend(module, examples)


def parameter_positions(module: GraphModule) -> set[int]:
    """Those of the parameters and buffers among the inputs of the forward graph being compiled."""
    context = TracingContext.try_get()
    names = [node.name for node in module.graph.find_nodes(op="placeholder")]
    if not (context and context.fw_metadata) or any(name.startswith("tangents") for name in names):
        return set()
    return set(context.fw_metadata.static_input_indices)


def write_inputs_in_place(module: GraphModule) -> None:
    """Undoes the copies by which AOTAutograd makes a write functional, such as a whole cache's."""
    from torch._inductor.fx_passes import post_grad  # slow to import
    from torch._inductor.fx_utils import FakeTensorUpdater
    from torch._inductor.virtualized import V

    mode = detect_fake_mode([node.meta.get("val") for node in module.graph.nodes])
    with V.set_fake_mode(mode):
        post_grad.reinplace_inplaceable_ops(FakeTensorUpdater(module), module.graph)
        post_grad.decompose_auto_functionalized(module.graph)


def first_uncapturable_node(module: GraphModule) -> Node | None:
    """One that makes the host wait, or whose result has a size that depends on the data."""
    return get_first_incompatible_cudagraph_node(module)


def count_compiled_calls() -> int:
    return GenerationTracker.generation
