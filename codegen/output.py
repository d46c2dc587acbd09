"""Writing generated C++."""

import os
import uuid
from pathlib import Path

_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\n"): "\\n", ord("\t"): "\\t"}


def cpp_string(text: str) -> str:
    """An ASCII C++ literal that holds the UTF-8 bytes of `text`."""
    # Octal, because a hexadecimal escape would swallow the digits that follow it.
    body = "".join(
        _ESCAPES.get(byte) or (chr(byte) if 0x20 <= byte < 0x7F else f"\\{byte:03o}")
        for byte in text.encode()
    )
    while "??" in body:  # Compilers warn of trigraphs.
        body = body.replace("??", "?\\?")
    return f'"{body}"'


def write_if_changed(path: str | os.PathLike[str], text: str) -> bool:
    """Replaces the file atomically, unless it holds `text` already. Returns whether it wrote.

    An unchanged file keeps its time stamp, so nothing that depends on it is rebuilt.
    """
    path = Path(path)
    data = text.encode()
    if path.exists() and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return True
