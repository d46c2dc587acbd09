"""Files that an earlier release wrote keep loading."""

import json
from pathlib import Path

import pytest
import torch
from torch.utils._pytree import treespec_loads

from torchnpu_sim import SparseFillEmptyRowsResult, TensorRange, infer_sparse_fill_empty_rows

SAVED = Path(__file__).with_name("saved_by_0.1.0.pt")


@pytest.mark.parametrize("weights_only", [False, True])
def test_named_tuples_load(weights_only):
    values = torch.tensor([7.0])
    ranges = infer_sparse_fill_empty_rows(torch.tensor([[1]]), values, [2], values[0])
    with torch.serialization.safe_globals([SparseFillEmptyRowsResult, TensorRange, type(ranges)]):
        saved = torch.load(SAVED, weights_only=weights_only)
    assert type(saved["result"]) is SparseFillEmptyRowsResult
    assert (saved["result"].y_values.device.type, saved["result"].y_values.tolist()) == (
        "npu",
        [5, 7],
    )
    assert (type(saved["ranges"]), saved["ranges"]) == (type(ranges), ranges)
    assert type(saved["ranges"].y_values) is TensorRange


def test_exported_programs_find_the_result_by_its_serialized_name():
    leaf = {"type": None, "context": None, "children_spec": []}
    name = "torchnpu_sim.SparseFillEmptyRowsResult"
    outputs = {"type": "collections.namedtuple", "context": name, "children_spec": [leaf] * 4}
    result = treespec_loads(json.dumps([1, outputs])).unflatten(range(4))
    assert type(result) is SparseFillEmptyRowsResult
