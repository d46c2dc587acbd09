"""The `CompilerConfig` of npugraph_ex, which is flat, and that of torchair, which is a tree.

Most options tune the chip's compiler, and are only checked here.
"""

import operator
from collections.abc import Mapping
from typing import Any

from .options import (
    Option,
    Options,
    choice,
    file,
    flag,
    folder,
    function,
    instance,
    integer,
    integers,
    output,
    pool,
)


class GraphConfig(Options):
    def __init__(self) -> None:
        super().__init__(
            mode=choice("npugraph_ex"),
            force_eager=flag(False),
            force_recapture=flag(False),
            capture_limit=integer(64, least=1),
            capture_error_mode=choice("global", "thread_local", "relaxed"),
            use_graph_pool=pool(),
            reuse_graph_pool_in_same_fx=flag(True),
            clone_input=flag(True),
            clone_output=flag(False),
            frozen_parameter=flag(False),
            post_grad_custom_pre_pass=function(),
            pattern_fusion_pass=flag(True),
            post_grad_custom_post_pass=function(),
            input_inplace_pass=flag(True),
            inplace_pass=flag(True),
            remove_noop_ops=flag(True),
            remove_cat_ops=flag(True),
            deadlock_check=flag(False),
            dump_tensor_data=output(flag(False)),
            data_dump_stage=choice("optimized", "original"),
            data_dump_dir=folder(),
            static_kernel_compile=flag(False),
            disable_static_kernel_compile_cache=flag(False),
            _vllm_aclnn_static_kernel_sym_index=integer(0, least=0),
            _vllm_aclnn_static_kernel_sym_range=integers(),
            super_kernel_optimize=flag(False),
            super_kernel_optimize_options=instance(dict),
            super_kernel_debug_options=instance(dict),
        )


class TorchairConfig(Options):
    def __init__(self) -> None:
        super().__init__(
            mode=choice("max-autotune", "reduce-overhead", "npugraph_ex"),
            post_grad_custom_pre_pass=function(),
            post_grad_custom_post_pass=function(),
            debug=_debug_options(),
            experimental_config=_experimental_options(),
            aclgraph_config=Options(use_custom_pool=pool()),
            aoe_config=Options(
                aoe_mode=choice(None, "2"), work_path=folder(), aoe_config_file=file()
            ),
            dump_config=Options(
                enable_dump=output(flag(False)),
                dump_path=folder(),
                dump_mode=choice("all", "input", "output"),
                quant_dumpable=flag(False),
                dump_step=instance(str),
                dump_layer=instance(str),
                dump_data=choice("tensor", "stats"),
                dump_config_path=output(file()),
                data_dump_stage=choice("optimized", "original"),
            ),
            export=Options(
                export_mode=output(flag(False)),
                export_path_dir=folder(),
                experimental=Options(
                    enable_record_nn_module_stack=flag(False),
                    auto_atc_config_generated=flag(False),
                    enable_lite_export=flag(False),
                ),
            ),
            fusion_config=Options(fusion_switch_file=file()),
            ge_config=Options(
                enable_single_stream=flag(False),
                oo_level=choice("O3", "O1"),
                oo_constant_folding=choice(None, True, False),
                oo_dead_code_elimination=choice(None, True, False),
                export_compile_stat=choice("2", "0", "1"),
                aicore_num=Option(None),
                optimization_switch=Option(None),
            ),
            inference_config=Options(dynamic_gears_merge_policy=choice("zip", "product")),
        )


def _debug_options() -> Options:
    return Options(
        run_eagerly=flag(False),
        deadlock_check=flag(False),
        graph_dump=Options(type=output(choice(None, "txt", "pbtxt", "py")), path=Option(None)),
        data_dump=Options(type=output(choice(None, "npy")), path=Option(None), filter=function()),
        fx_summary=Options(type=output(choice(None, "csv")), skip_compile=flag(True)),
        aclgraph=Options(
            disable_reinplace_inplaceable_ops_pass=flag(False),
            disable_reinplace_input_mutated_ops_pass=flag(False),
            disable_mempool_reuse_in_same_fx=flag(False),
            enable_output_clone=flag(False),
            static_capture_size_limit=integer(64, least=1),
            clone_input=flag(True),
            remove_cat_ops=flag(True),
        ),
    )


def _experimental_options() -> Options:
    return Options(
        frozen_parameter=flag(False),
        pattern_fusion_pass=flag(True),
        keep_inference_input_mutations=flag(True),
        cc_parallel_enable=flag(False),
        memory_efficiency=flag(False),
        static_model_ops_lower_limit=integer(None, least=-1),
        jit_compile=choice("auto"),
        npu_fx_pass=flag(False),
        aot_config_enable_joint_graph=flag(False),
        aot_config_output_loss_index=Option(0),
        topology_sorting_strategy=choice("DFS", "BFS", "RDFS", "StableRDFS"),
        enable_ref_data=flag(False),
        enable_view_optimize=flag(True),
        remove_noop_ops=flag(True),
        tiling_schedule_optimize=flag(False),
        aclgraph=Options(
            _aclnn_static_shape_kernel=flag(False),
            _aclnn_static_shape_kernel_build_dir=instance(str),
            _aclnn_static_shape_kernel_sym_value_range=integers(),
            _aclnn_static_shape_kernel_sym_index=integer(0, least=0),
            _super_kernel_optimize=flag(False),
            _super_kernel_optimize_options=instance(dict),
            _super_kernel_debug_options=instance(dict),
        ),
    )


# Where torchair keeps the options that have an effect here. Those that disable are negated.
_IN_TORCHAIR = {
    "force_eager": "debug.run_eagerly",
    "capture_limit": "debug.aclgraph.static_capture_size_limit",
    "use_graph_pool": "aclgraph_config.use_custom_pool",
    "reuse_graph_pool_in_same_fx": "debug.aclgraph.disable_mempool_reuse_in_same_fx",
    "clone_input": "debug.aclgraph.clone_input",
    "clone_output": "debug.aclgraph.enable_output_clone",
    "frozen_parameter": "experimental_config.frozen_parameter",
    "post_grad_custom_pre_pass": "post_grad_custom_pre_pass",
    "pattern_fusion_pass": "experimental_config.pattern_fusion_pass",
    "post_grad_custom_post_pass": "post_grad_custom_post_pass",
    "input_inplace_pass": "debug.aclgraph.disable_reinplace_input_mutated_ops_pass",
}


def flatten(config: GraphConfig | TorchairConfig) -> GraphConfig:
    if isinstance(config, GraphConfig):
        return config
    flat = GraphConfig()
    for name, path in _IN_TORCHAIR.items():
        value = operator.attrgetter(path)(config).value
        setattr(flat, name, not value if ".disable_" in path else value)
    return flat


def apply_options(config: GraphConfig, kwargs: Mapping[str, Any]) -> None:
    """Sets the `options` among the keyword arguments of `torch.compile`."""
    for name, value in (kwargs.get("options") or {}).items():
        setattr(config, name, value)
