"""A pipeline denoises an image, and the layers that call fused operators give their formulas."""

import diffusers
import torch
import torch.nn.functional as F
from diffusers.models.activations import GEGLU
from diffusers.models.normalization import RMSNorm

assert diffusers.utils.is_torch_npu_available()
torch.manual_seed(0)

unet = diffusers.UNet2DModel(
    sample_size=8,
    block_out_channels=(8, 8),
    down_block_types=("DownBlock2D", "AttnDownBlock2D"),
    up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    layers_per_block=1,
    norm_num_groups=2,
)
pipeline = diffusers.DDIMPipeline(unet, diffusers.DDIMScheduler())


def image_on(device):
    noise = torch.Generator().manual_seed(0)
    return pipeline.to(device)(generator=noise, num_inference_steps=3, output_type="np").images


torch.testing.assert_close(image_on("npu"), image_on("cpu"), rtol=0, atol=1e-4)

# These two call fused operators whenever they find torch_npu, so they cannot run on the CPU.
x, geglu, norm = torch.randn(2, 4), GEGLU(4, 3), RMSNorm(4, eps=1e-6)
value, gate = geglu.proj(x).chunk(2, -1)
expected = value * F.gelu(gate, approximate="tanh")
torch.testing.assert_close(geglu.to("npu")(x.to("npu")).cpu(), expected)
torch.testing.assert_close(norm.to("npu")(x.to("npu")).cpu(), F.rms_norm(x, [4], eps=1e-6))
