"""Findings in the user's language: what they wrote, and what people usually do about it."""

from . import Finding

# By operator, or by kind and operator.
_SPELLINGS: dict[str | tuple[str, str], str] = {
    "_local_scalar_dense": ".item()",
    "_to_copy": ".to()",
    ("demotion", "_to_copy"): ".double()",
    ("synchronization", "copy_"): ".cpu()",
    "index": "x[index]",
    "index_put_": "x[index] = y",
    "_index_put_impl_": "x[index] = y",
    "_unique": "unique",
    "_unique2": "unique",
    "unique_dim": "unique",
    "_softmax": "softmax",
    "_log_softmax": "log_softmax",
    "_linalg_det": "linalg.det",
    "_linalg_eigh": "linalg.eigh",
    "_linalg_svd": "linalg.svd",
    "_linalg_solve_ex": "linalg.solve",
    "_fused_adam_": "Adam(fused=True)",
    "_fused_adamw_": "AdamW(fused=True)",
    "_fused_sgd_": "SGD(fused=True)",
}

# The first row fits whose kind is the finding's, and whose words are in its spelling and detail.
_WAYS_OUT = (
    ("refusal", "mixes devices", "move the operands to one device, as with .to(x.device)"),
    ("refusal", "bfloat16 is not", "choose the dtype by torch.npu.is_bf16_supported()"),
    ("refusal", "channels_last", "leave out memory_format=torch.channels_last on an npu"),
    ("refusal", "Accepted dtypes", "cast to an accepted dtype before the call"),
    ("refusal", "107027", "move this step out of the graph capture"),
    ("out_of_memory", "", "try smaller batches, checkpointing, or expandable_segments:True"),
    ("unsimulated", "", "a chip would not take the same path here, so test this code on one"),
    ("fallback", "(fused=True)", "create the optimizer with fused=False"),
    ("fallback", "would raise an error", "run this step on the CPU, or on dense tensors"),
    ("fallback", "", "use operators that the chip has: `torchnpu-sim ops NAME` tells"),
    ("ai_cpu", "", "cast to float32, float16 or int32 around the call, if the values allow"),
    ("demotion", "", "use float32, or do this step on the CPU"),
    ("synchronization", ".item()", "keep values on the device, and read them every few steps"),
    ("synchronization", "x[index]", "torch.where and masked_fill need no wait"),
    ("synchronization", ".cpu()", "copy with non_blocking=True, and wait later"),
)


def spelling(finding: Finding) -> str:
    """Such as ".item()" for aten::_local_scalar_dense, or "add" for aten::add.Tensor."""
    namespace, _, overload = finding.op.partition("::")
    if namespace not in ("aten", "npu") or not overload:
        return finding.op
    name = overload.partition(".")[0]
    plain = name.replace("linalg_", "linalg.").replace("special_", "special.")
    return _SPELLINGS.get((finding.kind, name)) or _SPELLINGS.get(name, plain)


def way_out(finding: Finding) -> str | None:
    text = f"{spelling(finding)}: {finding.detail}"
    fitting = (way for kind, words, way in _WAYS_OUT if kind == finding.kind and words in text)
    return None if finding.expected else next(fitting, None)


def format_size(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.2f} {unit}"
    return f"{size} bytes"


def printable(text: str) -> str:
    return text if text.isprintable() else escaped(text)


def escaped(text: str) -> str:
    """As in a Python literal, which is also how warnings and race messages name files."""
    return repr(text)[1:-1]
