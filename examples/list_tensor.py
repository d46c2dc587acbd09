"""Clips gradients of mixed ranks as a foreach kernel would: given only a ListTensor's words."""

import torch

import torchnpu_sim


def clip_norm(words: torch.Tensor, max_norm: float) -> None:
    desc = torchnpu_sim.ListTensorDesc(words)
    tensors = [desc.tensor(index, torch.float32) for index in range(len(desc))]
    norm = torch.stack([tensor.square().sum() for tensor in tensors]).sum().sqrt()
    for index, tensor in enumerate(tensors):
        print(f"tensor {index}: shape {tuple(desc.shape(index))} at {desc.data_ptr(index):#x}")
        tensor *= (max_norm / norm).clamp(max=1)


def main() -> None:
    torch.manual_seed(0)
    layer = torch.nn.Linear(4, 3).npu()
    layer(torch.randn(8, 4, device="npu")).square().sum().backward()
    gradients = [parameter.grad for parameter in layer.parameters()]

    packed = torchnpu_sim.ListTensor(gradients)
    print("words:", " ".join(f"{word:#x}" for word in packed.words.tolist()))
    clip_norm(packed.words, max_norm=0.5)

    norm = torch.cat([gradient.cpu().flatten() for gradient in gradients]).norm()
    torch.testing.assert_close(norm, torch.tensor(0.5))
    print(f"The gradients now have norm {norm:.3f}.")


if __name__ == "__main__":
    main()
