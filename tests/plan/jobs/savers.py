"""Saves a model into the current folder, in each way that needs no other library."""

import os
import pickle
import shutil

import numpy as np
import safetensors.torch
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor

weights = {"weight": torch.randn(4096, 4096, device="npu")}
on_host = weights["weight"].cpu()

torch.save(weights, "by_path.pt")
with open("by_file.pt", "wb") as file:
    torch.save(weights, file)
torch.save(weights, "draft.pt")
os.replace("draft.pt", "replaced.pt")
safetensors.torch.save_file(weights, "model.safetensors")
np.save("array.npy", on_host[:64].numpy())
with open("pickled", "wb") as file:
    pickle.dump(on_host[:64].clone(), file)

dist.init_process_group("cpu:gloo,npu:hccl")
mesh = init_device_mesh("npu", (dist.get_world_size(),))
shards = {"weight": distribute_tensor(weights["weight"], mesh, [Shard(0)])}
checkpoint.save(shards, checkpoint_id="sharded")
shutil.rmtree("older")

# The program finds what it has saved.
assert torch.load("replaced.pt")["weight"].shape == (4096, 4096)
assert safetensors.torch.load_file("model.safetensors")["weight"].shape == (4096, 4096)
checkpoint.load(shards, checkpoint_id="sharded")
assert not os.path.exists("older")
