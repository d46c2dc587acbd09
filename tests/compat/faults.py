"""For each patch, a check that fails without it. test_patches.py runs this as a program."""

import contextlib
import gc
import multiprocessing
import pkgutil
import sys
from multiprocessing.reduction import ForkingPickler

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.nn.attention.flex_attention import flex_attention
from torch.utils.checkpoint import checkpoint


def findings():
    return [(each.kind, each.op) for each in sys.modules["torchnpu_sim"].report().findings]


def printing():
    x = torch.tensor([0.5, 1.5]).npu()
    sys.modules["torchnpu_sim"].report(clear=True)
    str(x)
    assert findings() == [("synchronization", "print")]


def comparing():
    x = torch.tensor([0.5, 1.5]).npu()
    sys.modules["torchnpu_sim"].report(clear=True)
    torch.testing.assert_close(x, x)
    assert findings() == []


def byteswap():
    x = torch.tensor([1], dtype=torch.int16).npu()
    x.untyped_storage().byteswap(torch.int16)
    assert x.item() == 256


def dlpack():
    assert torch.ones(1, device="npu:1").__dlpack_device__() == (12, 1)


def lazy_module():
    assert torch.nn.LazyLinear(2).npu().weight.device.type == "npu"


def deterministic_fill():
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = True
    assert torch.empty(1, dtype=torch.int32, device="npu").item() == 2**31 - 1
    torch.use_deterministic_algorithms(False)


def module_to_a_named_device():
    torch.nn.Linear(1, 1).npu("npu:0")
    assert ("divergence", "Module.npu") in findings()


def channels_last_module():
    torch.nn.Conv3d(2, 2, 2).to("npu", memory_format=torch.channels_last_3d)


def flex_attention_on_npu():
    x = torch.ones(1, 1, 2, 4, device="npu", requires_grad=True)
    return x, flex_attention(x, x, x)


def flex_attention_under_autocast():
    with torch.autocast("npu"):
        assert flex_attention_on_npu()[1].dtype == torch.float16


def flex_attention_backward_under_autocast():
    x, attended = flex_attention_on_npu()
    with torch.autocast("npu"):
        torch.autograd.grad(attended.sum(), x)


def meta_offsets():
    values, offsets = torch.ones(3, 2).npu(), torch.tensor([0, 1, 3], device="meta")
    try:
        torch.ops.aten._jagged_to_padded_dense_forward(values, [offsets], [2])
    except RuntimeError:
        return
    raise AssertionError("an uninitialised result")


def failed_backward():
    def fail():
        weight = torch.ones(8, device="npu", requires_grad=True)
        waiting, failing = weight.sin().sum(), weight.exp()
        (waiting + failing.add_(1).sum()).backward()

    gc.collect()
    before = torch.npu.memory_allocated()
    with contextlib.suppress(RuntimeError):
        fail()
    gc.collect()
    assert torch.npu.memory_allocated() == before


def failed_backward_after_tracing():
    with torch.compiler._patch_engine_backward():
        pass
    failed_backward()


def default_compiler():
    assert torch.compile(lambda x: x * 2 + 1)(torch.ones(2).npu()).tolist() == [3, 3]


def traced_strides():
    compiled = torch.compile(lambda x: (x.t() * 2).t().reshape(-1))
    assert compiled(torch.arange(6.0).view(2, 3).npu()).tolist() == [0, 2, 4, 6, 8, 10]


def traced_interpolate():
    image, layer = torch.arange(12.0).view(1, 2, 2, 3), torch.nn.Upsample(scale_factor=2)
    result = torch.compile(layer)(image.npu().permute(0, 3, 1, 2))
    assert torch.equal(result.cpu(), layer(image.permute(0, 3, 1, 2)))


def traced_mismatch():
    with contextlib.suppress(RuntimeError), torch._subclasses.FakeTensorMode():
        torch.empty(2, device="npu") + torch.empty(2)
    assert ("refusal", "aten::add.Tensor") in findings()


def traced_writes():
    def doubled(x):
        y = x.clone()
        y.view(2, 3).t().mul_(2)
        return y

    assert torch.compile(doubled)(torch.arange(6.0).npu()).tolist() == [0, 2, 4, 6, 8, 10]


def decomposed_attention():
    class Attention(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.scaled_dot_product_attention(x, x, x).view(8, 8, 16)

    x = torch.randn(2, 8, 4, 16, device="npu").transpose(1, 2)
    decomposed = torch.export.export(Attention(), (x,)).run_decompositions()
    torch.testing.assert_close(decomposed.module()(x), Attention()(x))


def compiled_checkpoint():
    @torch.compile(fullgraph=True, backend="aot_eager")
    def dropped(x):
        return checkpoint(lambda x: torch.dropout(x * x, 0.5, True), x, use_reentrant=False)

    x = torch.ones(100, device="npu", requires_grad=True)
    y = dropped(x)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], 2 * y)


def default_backend():
    dist.init_process_group("cpu:gloo", store=dist.HashStore(), rank=0, world_size=1)
    assert dist.group.WORLD.name() == "gloo"
    dist.destroy_process_group()


def device_mesh():
    options = {"store": dist.HashStore(), "rank": 0, "world_size": 1}
    dist.init_process_group("hccl", device_id=torch.device("npu", 0), **options)
    # With options, even a dimension that spans the world gets a group of its own.
    mesh = init_device_mesh(
        "npu", (1,), backend_override={0: (None, dist.ProcessGroupGloo._Options())}
    )
    assert mesh.get_group(0).size() == 1
    dist.destroy_process_group()


def gather_with_group_dst():
    dist.init_process_group("hccl", store=dist.HashStore(), rank=0, world_size=1)
    dist.gather(torch.ones(1).npu(), [torch.ones(1).npu()], group_dst=0)
    dist.gather_object(1, [None], group_dst=0)
    dist.destroy_process_group()
    for name in "gather", "gather_object":
        assert ("divergence", f"torch.distributed.{name}") in findings()


def allocator_settings():
    torch._C._accelerator_setAllocatorSettings("max_split_size_mb:64")
    torch.npu.init()
    assert torch.npu.memory_stats()["max_split_size"] == 64 << 20


def missing_operator():
    assert not hasattr(torch.ops.npu, "npu_yolo_boxes_encode")
    assert ("unsimulated", "torch.ops.npu.npu_yolo_boxes_encode") in findings()


def sending_to_another_process():
    with contextlib.suppress(NotImplementedError):
        ForkingPickler.dumps(torch.ones(1).npu())
    assert ("unsimulated", "torch.multiprocessing") in findings()


CHECKS = {
    "torch._tensor_str:_str": printing,
    "torch.testing._comparison:TensorLikePair.compare": comparing,
    "torch:UntypedStorage._byteswap": byteswap,
    "torch:Tensor.__dlpack_device__": dlpack,
    "torch.nn.parameter:UninitializedTensorMixin._allowed_methods": lazy_module,
    "torch.utils.deterministic:_Deterministic.fill_uninitialized_memory": deterministic_fill,
    "torch.nn:Module.npu": module_to_a_named_device,
    "torch.nn:Module.to": channels_last_module,
    "torch.nn.attention.flex_attention:_validate_device": flex_attention_on_npu,
    "torch._higher_order_ops.flex_attention:flex_attention": flex_attention_under_autocast,
    "torch._higher_order_ops.flex_attention:flex_attention_backward": (
        flex_attention_backward_under_autocast
    ),
    "torch:ops.aten._jagged_to_padded_dense_forward.default": meta_offsets,
    "torch.autograd:_engine_run_backward": failed_backward,
    "torch.autograd.graph:_engine_run_backward": failed_backward_after_tracing,
    "torch:_TorchCompileInductorWrapper.__call__": default_compiler,
    "torch._subclasses.fake_tensor:FakeTensorMode.dispatch": traced_strides,
    "torch._subclasses.functional_tensor:FunctionalTensorMode.__torch_dispatch__": traced_writes,
    "torch._subclasses.fake_tensor:FakeTensorDeviceMismatchError.__init__": traced_mismatch,
    "torch._prims_common:suggest_memory_format": traced_interpolate,
    "torch:ops.aten.scaled_dot_product_attention.default": decomposed_attention,
    "torch._prims.rng_prims:run_and_save_rng_state": compiled_checkpoint,
    "torch._prims.rng_prims:run_with_rng_state": compiled_checkpoint,
    "torch.distributed.distributed_c10d:_new_process_group_helper": default_backend,
    "torch.distributed.device_mesh:split_group": device_mesh,
    "torch.distributed:gather": gather_with_group_dst,
    "torch.distributed:gather_object": gather_with_group_dst,
    "torch._C:_accelerator_setAllocatorSettings": allocator_settings,
    "torch:ops.npu.__class__": missing_operator,
    "torch.multiprocessing.reductions:reduce_storage": sending_to_another_process,
}


def import_without(target):
    """Imports the package into a torch that seems to lack `target`."""
    resolve = pkgutil.resolve_name

    def resolve_lacking(path):
        owner = resolve(path)

        class Lacking:
            def __getattribute__(self, name):
                if target in (path + name, f"{path}.{name}"):
                    raise AttributeError(name)
                return getattr(owner, name)

            def __setattr__(self, name, value):
                setattr(owner, name, value)

        return Lacking()

    pkgutil.resolve_name = resolve_lacking
    import torchnpu_sim  # noqa: F401

    pkgutil.resolve_name = resolve


def check(unpatched, targets):
    import_without(unpatched)
    for target in targets:
        print("checking", target, flush=True)
        CHECKS[target]()


def fails_in_a_fork(unpatched, targets):
    child = multiprocessing.get_context("fork").Process(target=check, args=(unpatched, targets))
    child.start()
    child.join()
    return child.exitcode != 0


if __name__ == "__main__":
    if sys.argv[1:] == ["patched"]:
        check("", CHECKS)
    else:
        import torch._dynamo  # once, since it takes seconds

        assert not fails_in_a_fork("", CHECKS)
        print("not needed:", [each for each in CHECKS if not fails_in_a_fork(each, [each])])
