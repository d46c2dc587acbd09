"""Load, render, write."""

import os
from pathlib import Path

from .errors import CodegenError, Problem
from .loader import load
from .model import Functions
from .output import write_if_changed
from .render import render

DEFAULT_YAML = Path(__file__).parent.parent / "yaml" / "op_plugin_functions.yaml"


def generate(
    yaml_path: str | os.PathLike[str],
    out_dir: str | os.PathLike[str],
    *,
    torch_version: str | None = None,
    aclnn_extension: bool = False,
) -> list[Path]:
    """Writes the headers and sources under `out_dir`, and returns the `.cpp` files.

    A mistake in the yaml raises `CodegenError` before anything is written.
    """
    return write(load(yaml_path, torch_version), Path(out_dir), aclnn_extension=aclnn_extension)


def write(functions: Functions, out_dir: Path, *, aclnn_extension: bool) -> list[Path]:
    files = render(functions, aclnn_extension=aclnn_extension)
    for name, text in files.items():
        try:
            write_if_changed(out_dir / name, text)
        except OSError as error:
            message = f"cannot write: {error.strerror}"
            raise CodegenError(Problem(str(out_dir / name), None, message)) from None
    return [out_dir / name for name in files if name.endswith(".cpp")]
