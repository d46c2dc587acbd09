"""What npugraph_ex and torchair share: AOTAutograd, the passes over its graphs, and a runner."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch.fx import GraphModule

from .. import _unsimulated
from .._compat import lowering
from . import inputs
from .configs import GraphConfig, TorchairConfig, apply_options, flatten
from .replay import ReplayedGraph


class CompiledGraph:
    def __init__(self, runner: Callable[..., Any]) -> None:
        self.runner = runner

    def __call__(self, *args: Any) -> Any:
        return self.runner(*args)

    def get_code(self, extend_config: object = None) -> None:
        """There is no generated code, so a caller that would cache it caches nothing."""


class Compiler:
    """Compiles an ATen graph. Each package has a subclass, with its own patterns and config."""

    patterns: lowering.Patterns
    config_type: type[GraphConfig | TorchairConfig]

    def __init__(self, compiler_config: GraphConfig | TorchairConfig | None = None) -> None:
        self.config = self.config_type() if compiler_config is None else compiler_config
        if not isinstance(self.config, GraphConfig | TorchairConfig):
            raise TypeError(f"compiler_config must be a CompilerConfig, but is {self.config!r}")

    def __call__(self, gm: GraphModule, example_inputs: Sequence[Any]) -> CompiledGraph:
        return self._get_compiled_gm(gm, example_inputs)

    def _get_compiled_gm(self, gm: GraphModule, example_inputs: Sequence[Any]) -> CompiledGraph:
        """vllm-ascend wraps this method by name."""
        config = flatten(self.config)
        self._run_passes(gm, example_inputs, config)
        if self.config.mode.value == "max-autotune" and not config.force_eager:
            _unsimulated.note(
                "torchair's max-autotune mode",
                "the graph runs operator by operator, so one that GE cannot convert goes unnoticed",
            )
            return CompiledGraph(gm)
        npus = [device for device in inputs.devices(gm.graph) if device.type == "npu"]
        if config.force_eager or not npus:
            return CompiledGraph(gm)
        device = min(npus, key=lambda each: each.index)
        return CompiledGraph(ReplayedGraph(gm, config, device, lowering.parameter_positions(gm)))

    def _run_passes(self, gm: GraphModule, examples: Sequence[Any], config: GraphConfig) -> None:
        if config.post_grad_custom_pre_pass:
            config.post_grad_custom_pre_pass.value(gm, examples, self.config)
        if config.pattern_fusion_pass:
            self.patterns.apply(gm)
        if config.post_grad_custom_post_pass:
            config.post_grad_custom_post_pass.value(gm, examples, self.config)
        if config.input_inplace_pass and inputs.written(gm.graph):
            lowering.write_inputs_in_place(gm)
        gm.graph.lint()
        gm.recompile()

    @classmethod
    def get_npu_backend(
        cls,
        *,
        compiler_config: GraphConfig | TorchairConfig | None = None,
        custom_decompositions: Mapping[Any, Callable[..., Any]] | None = None,
    ) -> Callable[..., Any]:
        """A backend for `torch.compile`."""
        return functools.partial(
            cls._backend,
            compiler_config=cls(compiler_config).config,
            decompositions=dict(custom_decompositions or {}),
        )

    @classmethod
    def _backend(
        cls,
        gm: GraphModule,
        example_inputs: Sequence[Any],
        *,
        compiler_config: GraphConfig | TorchairConfig,
        decompositions: dict[Any, Callable[..., Any]],
        **kwargs: Any,
    ) -> Callable[..., Any]:
        if kwargs.get("options"):
            if isinstance(compiler_config, TorchairConfig):
                raise ValueError("torchair takes its options in a CompilerConfig")
            apply_options(compiler_config, kwargs)
        compiler = cls(compiler_config)
        return lowering.lower_to_aten(
            gm, example_inputs, compiler, compiler, compiler, decompositions, keep_writes=True
        )


class GraphCompiler(Compiler):
    patterns = lowering.Patterns()
    config_type = GraphConfig


class TorchairCompiler(Compiler):
    patterns = lowering.Patterns()
    config_type = TorchairConfig


def compile_fx(
    gm: GraphModule, example_inputs: Sequence[Any] | None = None, options: Any = None
) -> CompiledGraph:
    """npugraph_ex for an ATen graph, as a compiler in one's own call of AOTAutograd."""
    config = GraphConfig()
    apply_options(config, {"options": options})
    return GraphCompiler(config)(gm, example_inputs or [])
