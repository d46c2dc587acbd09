"""The driver, the checks of a launch, autotuning, and torch's tools around a kernel."""

import pytest
import torch
import triton
import triton.language as tl

import torchnpu_sim
from support import found, isolated

pytestmark = pytest.mark.libraries


@triton.jit
def add_one(x, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, at < count, care_padding=False) + 1, at < count)


def tuned(**options):
    configs = [triton.Config({"BLOCK": size, "multibuffer": True}) for size in (3, 8)]
    return triton.autotune(configs, key=["count"], **options)(add_one)


def covering(meta):
    return (triton.cdiv(meta["count"], meta["BLOCK"]),)


def warnings():
    report = torchnpu_sim.report(clear=True)
    return " ".join(each.detail for each in report.findings if each.kind == "kernel_warning")


@isolated(TORCHNPU_SIM_CHIP="Ascend910B4")
def test_the_driver_answers_without_starting_a_device():
    active = [each for each in triton.backends.backends.values() if each.driver.is_active()]
    driver = triton.runtime.driver.active
    assert [each.driver for each in active] == [type(driver)]
    target = driver.get_current_target()
    assert (target.backend, target.arch) == ("npu", "Ascend910B4")
    properties = driver.utils.get_device_properties(driver.get_current_device())
    assert properties == {"max_shared_mem": 1, "num_aicore": 20, "num_vectorcore": 40}
    assert not torch.npu.is_initialized()


def test_do_bench_runs():
    x = torch.zeros(4, device="npu")
    assert triton.testing.do_bench(lambda: add_one[(1,)](x, 4, 4), warmup=1, rep=1) > 0


@pytest.mark.parametrize("options", [{}, {"hints": {"split_params": {}}}, {"cache_results": True}])
def test_autotuning_runs_the_first_configuration_once(options):
    kernel, x = tuned(**options), torch.zeros(7, device="npu")
    kernel[covering](x, 7)
    assert (x.tolist(), kernel.best_config.kwargs["BLOCK"]) == ([1] * 7, 3)
    assert not warnings()


def test_a_tensor_must_be_on_the_current_device():
    for device in ("cpu", "npu:1"):
        with pytest.raises(ValueError, match=f"npu:0, but the argument 'x' is on {device}"):
            add_one[(1,)](torch.zeros(1, device=device), 1, 1)
    assert len(found("refusal")) == 2
    with torch.npu.device(1):
        add_one[(1,)](x := torch.zeros(1, device="npu"), 1, 1)
    assert x.item() == 1


def test_bad_arguments_are_named():
    x = torch.zeros(1, device="npu")
    with pytest.raises(TypeError, match="add_one: missing a required argument: 'BLOCK'"):
        add_one[(1,)](x, 1)
    with pytest.raises(TypeError, match="cannot take a list as 'count'"):
        add_one[(1,)](x, [1], 1)
    with pytest.raises(ValueError, match="one to three sizes"):
        add_one[(1, 1, 1, 1)](x, 1, 1)
    with pytest.raises(TypeError, match="'x' is not a dense tensor"):
        add_one[(1,)](x.to_sparse(), 1, 1)


def test_a_private_format_is_not_read_as_rows():
    x = torch.zeros(16, 16, device="npu")
    torchnpu_sim._C.set_storage_format(x, 29)  # FRACTAL_NZ
    with pytest.raises(NotImplementedError, match="'x' are in a private format"):
        add_one[(1,)](x, 1, 1)


def test_the_grid_has_a_limit(monkeypatch):
    @triton.jit
    def nothing(x):
        pass

    x = torch.zeros(1, device="npu")
    nothing[(255, 257)](x)
    with pytest.raises(RuntimeError, match="at most 65535 programs"):
        nothing[(256, 256)](x)
    with torchnpu_sim.use_chip("ideal"):
        nothing[(256, 256)](x)
    monkeypatch.setenv("TRITON_ALL_BLOCKS_PARALLEL", "1")
    nothing[(256, 256)](x)
    assert found("refusal") == [("nothing", 1)]


def test_what_the_compiler_may_refuse_is_a_warning():
    @triton.jit
    def transpose(x):
        at = tl.arange(0, 4).reshape(2, 2)
        tl.store(x + at, tl.trans(tl.load(x + at)))

    x = torch.zeros(1, device="npu")
    add_one[(1,)](x, 1, 1, multibufer=True)
    assert "'multibufer' is no parameter" in warnings()
    add_one[(1,)](x.view(torch.uint32), 1, 1)
    assert "uint32 for tl.store" in warnings()
    transpose[(1,)](torch.arange(4, device="npu"))
    assert "int64 for tl.trans" in warnings()


@pytest.mark.parametrize(
    ("chip", "options", "kib"),
    [("Ascend910B2", {}, 96), ("Ascend910B2", {"multibuffer": False}, 192), ("Ascend950", {}, 256)],
)
def test_a_block_must_fit_the_unified_buffer(chip, options, kib):
    with torchnpu_sim.use_chip(chip):
        x = torch.zeros(1, device="npu")
        add_one[(1,)](x, 1, kib * 256, **options)
        assert not warnings()
        add_one[(1,)](x, 1, kib * 256 + 1, **options)
        assert f"exceeds the {kib} KiB" in warnings()


def test_device_assert_needs_debug():
    @triton.jit
    def check(x):
        tl.device_assert(tl.load(x + tl.arange(0, 2)) > 0, "not positive")

    x = torch.tensor([1, 0], device="npu")
    check[(1,)](x)
    with pytest.raises(AssertionError, match="not positive"):
        check[(1,)](x, debug=True)


def test_the_profiler_sees_one_kernel():
    x = torch.zeros(8, device="npu")
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.PrivateUse1]
    with torch.profiler.profile(activities=activities) as profile:
        add_one[(4,)](x, 8, 2)
    assert [event.name for event in profile.events()].count("add_one") == 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_torch_compile_breaks_its_graph_at_a_launch():
    kernel = tuned()

    def function(x):
        y = x * 2
        add_one[(1,)](y, 5, 8)
        kernel[covering](y, 5)
        return y * 3

    x = torch.arange(5.0)
    assert torch.equal(torch.compile(function)(x.npu()).cpu(), (x * 2 + 2) * 3)
    torch.compiler.reset()
    with pytest.raises(torch._dynamo.exc.Unsupported, match="within a custom operator"):
        torch.compile(function, fullgraph=True)(x.npu())


def test_a_launch_in_a_custom_operator_stays_in_the_graph():
    @torch.library.custom_op("triton_test::add_one", mutates_args=["x"])
    def operator(x: torch.Tensor) -> None:
        add_one[(1,)](x, x.numel(), 8)

    def function(x):
        operator(y := x * 2)
        return y * 3

    x = torch.arange(5.0)
    assert torch.equal(torch.compile(function, fullgraph=True)(x.npu()).cpu(), (x * 2 + 1) * 3)
