"""torch_npu's names, formats, casts and options."""

import json
import math
import sys

import pytest
import torch

import torchnpu_sim
from support import isolated, run_isolated
from support.launcher import CLEAN, stand_in

# What libraries and op-plugin's tests use, apart from graph capture.
NPU_NAMES = """
    is_available empty_cache set_device device_count current_device get_device_name synchronize
    is_bf16_supported manual_seed_all current_stream Event Stream stream mem_get_info amp
    manual_seed max_memory_allocated max_memory_reserved memory_reserved set_compile_mode
    memory_allocated memory get_rng_state set_rng_state default_stream ipc_collect memory_stats
    reset_peak_memory_stats get_device_properties LongTensor ExternalEvent device
    is_current_stream_capturing config set_stream get_soc_version random get_rng_state_all
    set_rng_state_all set_per_process_memory_fraction get_device_capability mstx initial_seed
    default_generators _lazy_call memory_cached max_memory_cached reset_max_memory_allocated
    reset_max_memory_cached BoolTensor BFloat16Tensor ByteTensor DoubleTensor FloatTensor
    HalfTensor IntTensor is_initialized get_amp_supported_dtype use_compatible_impl matmul conv
    set_option utils is_jit_compile_false
"""


def test_torch_npu_has_the_names_that_libraries_use():
    assert [name for name in NPU_NAMES.split() if not hasattr(torch.npu, name)] == []


@isolated()
def test_the_public_names_are_all_upstreams():
    torch_npu = stand_in()
    names = """
        Format bfloat16 bool complex128 complex32 complex64 contrib copy_memory_
        dropout_with_byte_mask dynamo empty_with_format fast_gelu float16 float32 float4_e1m2fn_x2
        float4_e2m1fn_x2 float64 float6_e2m3 float6_e3m2 float8_e4m3fn float8_e5m2 float8_e8m0fnu
        get_npu_format hifloat8 int16 int32 int4 int64 int8 npu npu_add_rms_norm
        npu_add_rms_norm_dynamic_quant npu_add_rms_norm_quant npu_all_gather_base_mm npu_anti_quant
        npu_apply_adam_w npu_apply_rotary_pos_emb npu_attention_update npu_clipped_swiglu
        npu_confusion_transpose npu_convert_weight_to_int4pack npu_cross_entropy_loss
        npu_dequant_swiglu_quant npu_dtype_cast npu_dynamic_block_quant npu_dynamic_quant
        npu_fast_gelu npu_fast_gelu_backward npu_format_cast npu_format_cast_
        npu_fused_infer_attention_score npu_fused_infer_attention_score_v2 npu_fusion_attention
        npu_fusion_attention_grad npu_fusion_attention_grad_v2 npu_fusion_attention_v2
        npu_gather_pa_kv_cache npu_geglu npu_geglu_grad npu_gelu npu_gelu_backward
        npu_gemma_rms_norm npu_grouped_matmul npu_grouped_matmul_swiglu_quant_v2
        npu_incre_flash_attention npu_interleave_rope npu_kv_rmsnorm_rope_cache
        npu_lightning_indexer npu_linear npu_mla_prolog_v3 npu_mm_all_reduce_base
        npu_mm_reduce_scatter_base npu_moe_compute_expert_tokens npu_moe_finalize_routing
        npu_moe_gating_top_k npu_moe_gating_top_k_softmax npu_moe_init_routing
        npu_moe_init_routing_v2 npu_moe_token_permute npu_moe_token_permute_grad
        npu_moe_token_unpermute npu_moe_token_unpermute_grad npu_mrope npu_prompt_flash_attention
        npu_quant_matmul npu_quantize npu_rms_norm npu_rms_norm_backward npu_rotary_mul
        npu_rotary_mul_backward npu_scaled_masked_softmax npu_scatter_nd_update
        npu_scatter_nd_update_ npu_scatter_pa_kv_cache npu_silu npu_silu_ npu_sparse_flash_attention
        npu_swiglu npu_swiglu_backward npu_top_k_top_p npu_trans_quant_param
        npu_transpose_batchmatmul npu_weight_quant_batchmatmul optim profiler string uint1 uint16
        uint32 uint64 uint8 utils
    """
    assert [name for name in dir(torch_npu) if not name.startswith("_")] == names.split()
    with pytest.raises(AttributeError, match="empty_cache"):
        torch_npu.empty_cache()


@isolated()
def test_npu_is_the_device_module_and_importing_starts_nothing():
    torch_npu = stand_in()
    assert torch_npu.npu is stand_in("npu") is torch.npu
    for name in ("amp", "utils", "memory", "random"):
        assert stand_in(f"npu.{name}") is getattr(torch.npu, name)
    stand_in("testing.testcase")
    assert torch.version.cann == f"{torch_npu.utils.get_cann_version(module='CANN')}+sim"
    assert torch_npu._C._storage_Use_Count(torch.ones(1).untyped_storage()._cdata) >= 1
    assert not torch.npu.is_initialized()


@isolated()
def test_the_fused_operators_are_those_of_the_dispatcher():
    torch_npu = stand_in()
    for name in ("npu_rms_norm", "npu_swiglu_backward", "npu_quant_matmul"):
        assert getattr(torch_npu, name) is getattr(torch.ops.npu, name)


@isolated()
def test_default_formats_belong_to_the_storage():
    torch_npu = stand_in()
    tensors = [torch.ones((2,) * rank, device="npu") for rank in range(7)]
    formats = [str(torch_npu.get_npu_format(tensor)) for tensor in tensors]
    assert formats == ["ND", "ND", "ND", "ND", "NCHW", "NCDHW", "ND"]
    assert torch_npu.get_npu_format(tensors[4].view(-1)) == 0
    cast = torch_npu.npu_format_cast(tensors[2], torch_npu.Format.FRACTAL_NZ)
    assert torch_npu.get_npu_format(cast[0]) == torch_npu.get_npu_format(cast.detach()) == 29
    assert torch_npu.get_npu_format(tensors[2]) == 2


@isolated()
def test_format_casts_follow_the_rules_and_keep_the_values():
    torch_npu = stand_in()
    torch.npu.config.allow_internal_format = True
    # The rank, then for each cast in turn: what is asked, what comes, and whether it is the input.
    chains = {
        4: [(0, 0, True), (2, 2, True), (3, 3, False), (3, 3, True), (2, 0, False)],
        2: [(0, 0, True), (29, 29, False), (0, 2, False)],
        1: [(29, 2, False)],
        5: [(33, 33, False), (30, 30, False)],
    }
    for rank, chain in chains.items():
        values = torch.randn((2,) * rank)
        tensor, in_place = values.npu(), values.npu()
        for asked, given, is_same in chain:
            cast = torch_npu.npu_format_cast(tensor, asked)
            assert torch_npu.npu_format_cast_(in_place, asked) is in_place
            assert torch_npu.get_npu_format(cast) == torch_npu.get_npu_format(in_place) == given
            assert (cast is tensor) == (cast.data_ptr() == tensor.data_ptr()) == is_same
            assert torch.equal(cast.cpu(), values)
            tensor = cast
    like = torch_npu.npu_format_cast(torch.ones(2, 2, device="npu"), 29)
    assert torch_npu.get_npu_format(torch_npu.npu_format_cast(tensor, like)) == 29


@isolated()
def test_empty_with_format_needs_no_option_and_fits_the_format_to_the_rank():
    torch_npu = stand_in()
    empty = torch_npu.empty_with_format
    assert empty is torch.ops.npu.empty_with_format
    for rank, asked, given in [
        (2, 29, 29),
        (1, 29, 2),
        (4, 2, 0),
        (3, 0, 2),
        (4, 30, 0),
        (0, 3, 2),
    ]:
        tensor = empty(size=(2,) * rank, dtype=torch.half, device="npu:1", acl_format=asked)
        assert (tensor.shape, tensor.dtype, tensor.device.index) == ((2,) * rank, torch.half, 1)
        assert torch_npu.get_npu_format(tensor) == given
    torch.library.opcheck(empty, ([2, 3],), {"device": "npu"}, test_utils="test_faketensor")
    with pytest.raises(RuntimeError, match="expects an npu device"):
        empty([2])
    with pytest.raises(RuntimeError, match="unknown format 99"):
        empty([2], device="npu", acl_format=99)


@isolated(**CLEAN)
def test_casts_pass_gradients_and_do_not_demote():
    torch_npu = stand_in()
    x = torch.ones(2, 3, device="npu", requires_grad=True)
    wide = torch_npu.npu_dtype_cast(torch_npu.npu_format_cast(x, 29), torch.float64)
    assert wide.dtype == torch.float64
    wide.backward(torch.full_like(wide, 2))
    assert torchnpu_sim.report().findings == ()
    assert torch.equal(x.grad.cpu(), torch.full((2, 3), 2.0))
    assert torch_npu.npu_dtype_cast(x, torch.float32).data_ptr() != x.data_ptr()


@isolated()
def test_bad_arguments_are_refused():
    torch_npu = stand_in()
    on_cpu, on_npu = torch.ones(2, 2), torch.ones(2, 2, device="npu")
    for error, message, name, *args in [
        (RuntimeError, "on cpu", "get_npu_format", on_cpu),
        (RuntimeError, "on cpu", "npu_format_cast", on_cpu, 29),
        (RuntimeError, "on cpu", "npu_format_cast", on_npu, on_cpu),
        (RuntimeError, "on cpu", "npu_format_cast_", on_cpu, 2),
        (RuntimeError, "on cpu", "npu_dtype_cast", on_cpu, torch.half),
        (RuntimeError, "on cpu", "npu_linear", on_cpu, on_cpu),
        (RuntimeError, "unknown format 99", "npu_format_cast", on_npu, 99),
        (RuntimeError, "unknown format -1", "npu_format_cast", on_npu, -1),
        (TypeError, "got list", "get_npu_format", [1]),
        (TypeError, "torch.dtype", "npu_dtype_cast", on_npu, "half"),
        (NotImplementedError, "simulator's limit", "npu_dtype_cast", on_npu, torch.half, 290),
    ]:
        with pytest.raises(error, match=message):
            getattr(torch_npu, name)(*args)


@isolated()
def test_linear_and_confusion_transpose():
    torch_npu = stand_in()
    x, weight, bias = torch.randn(2, 6), torch.randn(3, 6), torch.randn(3)
    actual = torch_npu.npu_linear(x.npu(), weight.npu(), bias.npu())
    torch.testing.assert_close(actual.cpu(), x @ weight.T + bias)
    torch.testing.assert_close(torch_npu.npu_linear(x.npu(), weight.npu()).cpu(), x @ weight.T)
    for first, expected in ((True, x.T.reshape(3, 4)), (False, x.reshape(3, 4).T)):
        actual = torch_npu.npu_confusion_transpose(x.npu(), (1, 0), (3, 4), first)
        assert torch.equal(actual.cpu(), expected)


@isolated()
def test_copy_memory_ignores_strides():
    torch_npu = stand_in()
    source, target = torch.arange(6.0).npu().view(2, 3), torch.zeros(3, 2, device="npu")
    assert torch_npu.copy_memory_(target, source.t()) is target
    assert target.tolist() == [[0, 1], [2, 3], [4, 5]]
    for wrong, message in ((source.int(), "one dtype"), (source[1], "out of bounds")):
        with pytest.raises(RuntimeError, match=message):
            torch_npu.copy_memory_(target, wrong)


def check_overflow_flag(has_inf):
    assert torch.npu.utils.is_support_inf_nan() == has_inf
    torch.npu.utils.clear_npu_overflow_flag()


@pytest.mark.parametrize(("chip", "has_inf"), [("Ascend910A", False), ("Ascend910B2", True)])
def test_only_chips_that_saturate_have_an_overflow_flag(chip, has_inf):
    output = run_isolated(check_overflow_flag, has_inf, env={"TORCHNPU_SIM_CHIP": chip})
    assert ("no overflow flag" in output) == has_inf


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_an_external_event_orders_streams():
    event, side = torch.npu.ExternalEvent(), torch.npu.Stream()
    x = torch.ones(4, device="npu")
    event.record()
    event.wait(side)
    with torch.npu.stream(side):
        assert x.sum().item() == 4  # a race without the wait
    event.reset()


@isolated()
def test_the_profiler_writes_a_trace_with_the_devices_kernels(tmp_path):
    profiler = stand_in("profiler")
    with profiler.profile(
        activities=[profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.NPU],
        on_trace_ready=profiler.tensorboard_trace_handler(str(tmp_path), analyse_flag=False),
        experimental_config=profiler._ExperimentalConfig(profiler.ProfilerLevel.Level1),
    ):
        torch.ones(4, device="npu").cos()
    (trace,) = tmp_path.iterdir()
    events = json.loads(trace.read_text())["traceEvents"]
    assert any(event.get("cat") == "kernel" and "cos" in event["name"] for event in events)


@pytest.mark.parametrize("owner", ["torch_npu", "torch.ops.npu", "torch.ops.atb", "a graph"])
@isolated()
def test_the_first_look_up_defines_the_reference_kernels(owner):
    torch_npu, x = stand_in(), torch.ones(1, device="npu")
    assert "torchnpu_sim._reference_ops" not in sys.modules
    if owner == "torch.ops.atb":
        assert torch.ops.atb._npu_paged_attention is torch_npu._npu_paged_attention
        return
    holder = torch_npu if owner == "torch_npu" else torch.ops.npu

    def call(x):
        return holder.npu_fast_gelu(x)

    call = torch.compile(call, backend="eager", fullgraph=True) if owner == "a graph" else call
    assert call(x).item() == pytest.approx(1 / (1 + math.exp(-1.702)))
    assert {"npu_fast_gelu", "npu_rms_norm"} <= set(torch_npu.__all__)


@isolated()
def test_a_program_may_define_a_name_of_a_reference_kernel_first():
    torch_npu = stand_in()

    @torch.library.custom_op("npu::npu_fast_gelu", mutates_args=())
    def own(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    x = torch.ones(1, device="npu")
    assert torch_npu.npu_silu(x).item() < 1
    assert torch_npu.npu_fast_gelu(x).item() == 2
