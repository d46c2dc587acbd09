"""An embedding-bag lookup over sparse features, where some users have none.

Each row is a user, and its values are the ids of the items that the user liked. Filling the empty
rows with an "unknown" id gives those users that id's embedding instead of zeros.
"""

import torch

import torchnpu_sim

USERS, MOST_LIKES, ITEMS = 5, 3, 10
UNKNOWN = ITEMS

torch.manual_seed(0)
table = torch.nn.EmbeddingBag(ITEMS + 1, 4, mode="mean").to("npu")

# (user, slot) and item, in the order of a log. Users 1 and 4 do not occur.
indices = torch.tensor([[3, 0], [0, 0], [2, 0], [0, 1], [3, 1], [3, 2]], device="npu")
items = torch.tensor([7, 2, 5, 9, 1, 2], device="npu")

filled = torchnpu_sim.sparse_fill_empty_rows(indices, items, [USERS, MOST_LIKES], UNKNOWN)

# The result is grouped by user, so each bag starts where its user first occurs.
users = filled.y_indices[:, 0].contiguous()
offsets = torch.searchsorted(users, torch.arange(USERS, device="npu"))
embeddings = table(filled.y_values, offsets)

print("items by user:", filled.y_values.tolist())
print("bag offsets:", offsets.tolist())
print("users without items:", filled.empty_row_indicator.nonzero().flatten().tolist())
print("embeddings:", embeddings.detach(), sep="\n")

bags = [[2, 9], [UNKNOWN], [5], [7, 1, 2], [UNKNOWN]]
weight = table.weight.detach().cpu()
torch.testing.assert_close(embeddings.cpu(), torch.stack([weight[bag].mean(0) for bag in bags]))
