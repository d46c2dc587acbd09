"""What an ATen graph does with each of its inputs, which decides how a replay can take it."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.multiprocessing.reductions import StorageWeakRef

from .._compat.private import arguments_of, is_operator, tree_leaves

# A chip's backend gives a captured graph new lengths for these.
_ATTENTION = ("npu.npu_fused_infer_attention_score", "atb._npu_paged_attention")


def devices(graph: Graph) -> set[torch.device]:
    values = tree_leaves([node.meta.get("val") for node in graph.nodes])
    return {value.device for value in values if isinstance(value, Tensor)}


def written(graph: Graph) -> set[int]:
    """The positions of the inputs that are changed in place, directly or through a view."""
    storages = {_storage(operand) for node in graph.nodes for operand in _written_by(node)} - {None}
    inputs = enumerate(graph.find_nodes(op="placeholder"))
    return {position for position, node in inputs if _storage(node) in storages}


def lengths(graph: Graph) -> set[int]:
    """The positions of the host's values that only attention reads."""
    sizes = {str(size) for node in graph.nodes for size in _shape_on_device(node)}
    return {
        position
        for position, node in enumerate(graph.find_nodes(op="placeholder"))
        if _is_on_host(node) and str(node.meta.get("val")) not in sizes
        if node.users and all(map(_is_attention, node.users))
    }


def _written_by(node: Node) -> Iterator[Node]:
    if is_operator(node.target):
        for position, argument in enumerate(arguments_of(node.target)):
            if argument.alias_info and argument.alias_info.is_write:
                given = node.args[position : position + 1] or node.kwargs.get(argument.name)
                yield from (each for each in tree_leaves(given) if isinstance(each, Node))


def _storage(node: Node) -> StorageWeakRef | None:
    value = node.meta.get("val")
    is_dense = isinstance(value, Tensor) and value.layout == torch.strided
    return StorageWeakRef(value.untyped_storage()) if is_dense and value is not None else None


def _is_on_host(node: Node) -> bool:
    value = node.meta.get("val")
    return not isinstance(value, Tensor) or value.is_cpu


def _shape_on_device(node: Node) -> tuple[int, ...]:
    return () if _is_on_host(node) else node.meta["val"].shape


def _is_attention(node: Node) -> bool:
    """An operator that writes is the first argument of the node that makes it functional."""
    return any(str(each).startswith(_ATTENTION) for each in (node.target, *node.args[:1]))
