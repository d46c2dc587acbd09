"""The names that programs rely on. Add to these lists; never take from them."""

import importlib

import pytest

import torchnpu_sim

PUBLIC = {
    "torchnpu_sim": """
        ListTensor ListTensorDesc Report SparseFillEmptyRowsResult TensorRange assemble get_include
        infer_sparse_fill_empty_rows register_aclnn report sparse_fill_empty_rows use_chip
    """,
    "torchnpu_sim.extension": """
        BuildExtension NpuExtension load
    """,
    "torchnpu_sim.reference": """
        Library has_values limit not_simulated require require_floating require_indices
        require_shape widen
    """,
    "torch.npu": """
        BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor Event ExternalEvent FloatTensor
        HalfTensor IntTensor LongTensor NPUGraph NPUPluggableAllocator NpuGraphOpHandler ShortTensor
        Stream StreamContext amp are_compatible_impl_enabled can_device_access_peer
        clear_npu_overflow_flag config conv current_device current_stream default_stream device
        device_count device_of empty_cache get_amp_supported_dtype get_device_capability
        get_device_name get_device_properties get_rng_state get_rng_state_all get_soc_version graph
        graph_pool_handle graph_task_group_begin graph_task_group_end graph_task_update_begin
        graph_task_update_end graphs init initial_seed ipc_collect is_available is_bf16_supported
        is_current_stream_capturing is_initialized is_jit_compile_false make_graphed_callables
        manual_seed manual_seed_all matmul max_memory_allocated max_memory_cached
        max_memory_reserved mem_get_info memory_allocated memory_cached memory_reserved
        memory_snapshot memory_stats memory_stats_as_nested_dict memory_summary mstx
        register_npu_graph_handler reset_accumulated_memory_stats reset_max_memory_allocated
        reset_max_memory_cached reset_peak_memory_stats seed seed_all set_compile_mode set_device
        set_option set_per_process_memory_fraction set_rng_state set_rng_state_all set_stream stream
        streams synchronize use_compatible_impl utils
    """,
    "torch.npu.amp": """
        GradScaler autocast custom_bwd custom_fwd
    """,
    "torch.npu.memory": """
        NPUPluggableAllocator
        empty_cache ipc_collect max_memory_allocated max_memory_cached max_memory_reserved
        mem_get_info memory_allocated memory_cached memory_reserved memory_snapshot memory_stats
        memory_stats_as_nested_dict memory_summary reset_accumulated_memory_stats
        reset_max_memory_allocated reset_max_memory_cached reset_peak_memory_stats
        set_per_process_memory_fraction
    """,
    "torch.npu.random": """
        get_rng_state get_rng_state_all initial_seed manual_seed manual_seed_all seed seed_all
        set_rng_state set_rng_state_all
    """,
    "torch.npu.utils": """
        StreamContext clear_npu_overflow_flag current_device current_stream default_stream device
        device_of get_cann_version get_soc_version ipc_collect is_bf16_supported is_support_inf_nan
        set_device set_stream stream synchronize
    """,
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_module_exports_its_names(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == PUBLIC[name].split()
    assert [each for each in module.__all__ if not hasattr(module, each)] == []


def test_the_package_shows_nothing_else():
    submodules = {"codegen", "extension", "pytest_plugin", "reference", "testing"}
    shown = {name for name in vars(torchnpu_sim) if not name.startswith("_")}
    assert shown - submodules == set(torchnpu_sim.__all__)


def test_submodules_load_as_attributes():
    assert callable(torchnpu_sim.testing.assert_parity)
    assert callable(torchnpu_sim.extension.load)
