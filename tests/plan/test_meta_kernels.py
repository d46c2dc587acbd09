"""The Meta kernels that a plan adds describe what the real kernels return."""

import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from support.planning import start_plan
from support.warm import warm
from torchnpu_sim._plan import meta_kernels


def layouts(results):
    return tree_map_only(torch.Tensor, lambda t: (t.shape, t.stride(), t.dtype), results)


class Compare(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.compared = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        results = op(*args, **kwargs or {})
        if (name := op.name().removeprefix("aten::")) in meta_kernels._KERNELS:
            args, kwargs = tree_map_only(torch.Tensor, lambda t: t.to("meta"), (args, kwargs or {}))
            assert layouts(op(*args, **kwargs)) == layouts(results), name
            self.compared.add(name)
        return results


def normalize_across_ranks(x, weight):
    mean, invstd = torch.batch_norm_stats(x, 1e-5)
    counts = torch.tensor([20.0], device="npu")
    torch.batch_norm_gather_stats_with_counts(
        x, mean[None], invstd[None], None, None, 0.1, 1e-5, counts
    )
    torch.batch_norm_elemt(x, weight, weight, mean, invstd, 1e-5)
    sums = torch.batch_norm_backward_reduce(x, x, mean, invstd, weight, True, False, True)[:2]
    torch.batch_norm_backward_elemt(x, x, mean, invstd, weight, *sums, counts.int())


@warm()
def test_each_gives_the_layouts_of_the_real_kernel(tmp_path):
    start_plan(tmp_path)
    x = torch.rand(4, 3, 5, requires_grad=True)
    scales, zeros = torch.ones(3), torch.zeros(3, dtype=torch.int32)
    targets, lengths = torch.ones(3, 1, dtype=torch.int64), torch.tensor([4, 4, 4])
    with Compare() as mode:
        for dtype in torch.float32, torch.half:
            normalize_across_ranks(x.detach().to("npu", dtype), scales.to("npu", dtype))
        torch.fake_quantize_per_tensor_affine(x, 1.0, 0, 0, 255)
        torch.fake_quantize_per_tensor_affine(x, scales[0], zeros[0], 0, 255)
        torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, 0, 255)
        F.ctc_loss(x, targets, [4] * 3, [1] * 3).backward()
        torch.ops.aten._ctc_loss.Tensor(x, targets, lengths, lengths // 4)[0].sum().backward()
        for kind in torch.optim.SGD, torch.optim.Adagrad, torch.optim.Adam, torch.optim.AdamW:
            for rate in 0.1, torch.tensor(0.1):
                kind([x], rate, fused=True).step()
    assert mode.compared == meta_kernels._KERNELS.keys()
