"""Builds an extension on demand.

torch.utils.cpp_extension.load does not fit: it opens a library as soon as it is linked, takes a
failed build for done on the next call, and waits for ever on the lock of a killed one.
"""

import fcntl
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import ninja
import torch
from torch.utils import cpp_extension

from . import libraries
from .recipe import SIMULATOR, Recipe, StrPath


def load(
    name: str,
    yaml: StrPath,
    sources: StrPath | Iterable[StrPath],
    *,
    extra_cflags: Sequence[str] = (),
    extra_ldflags: Sequence[str] = (),
    extra_include_paths: Iterable[StrPath] = (),
    build_directory: StrPath | None = None,
    verbose: bool = False,
) -> Any:
    """Compiles the kernels of the operators in `yaml`, registers them, and returns `torch.ops.npu`.

    Only what has changed since the last build is compiled. A second call in one process does
    nothing if nothing has changed, and raises otherwise: operators cannot be unloaded.

    Args:
        name: an identifier for the extension, and so for its folder in the cache.
        yaml: a file in op-plugin's format, with `custom` entries.
        sources: the C++ files that define the kernels.
        extra_cflags, extra_ldflags: further arguments for the compiler and the linker.
        extra_include_paths: further folders with headers.
        build_directory: where to build, in place of a folder under `TORCH_EXTENSIONS_DIR`.
        verbose: whether to print the commands and the compiler's warnings.

    Raises:
        torchnpu_sim.codegen.CodegenError: for a mistake in the yaml.
        RuntimeError: if the build fails or an operator's name is taken. Nothing is registered.
    """
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"An extension's name must be an identifier, but got {name!r}")
    if any(isinstance(each, str) for each in (extra_cflags, extra_ldflags, extra_include_paths)):
        raise TypeError("extra_cflags, extra_ldflags and extra_include_paths take lists, not str")
    files = _existing_files([sources] if isinstance(sources, str | os.PathLike) else sources)
    folder = Path(build_directory or _cache() / name).absolute()
    recipe = Recipe(yaml, folder)
    libraries.check_names_are_free(name, recipe.operators)
    includes = [f"-I{Path(path).absolute()}" for path in extra_include_paths]
    cflags = [*recipe.compile_flags(), *includes, *extra_cflags]
    ldflags = [*recipe.link_flags(), *extra_ldflags]
    library = folder / f"{name}.so"

    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "build.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # ends with the process, however that ends
        rules = _ninja_rules(library.name, [recipe.generate(), *files], cflags, ldflags)
        (folder / "build.ninja").write_text(rules, encoding="utf-8")
        _run_ninja(name, recipe, folder, verbose)
        _rehearse_once(name, library)
        libraries.register(name, library, recipe.operators)
    return torch.ops.npu


def _existing_files(sources: Iterable[StrPath]) -> list[Path]:
    files = list(dict.fromkeys(Path(source).resolve() for source in sources))
    if not files:
        raise ValueError("An extension needs at least one source file")
    for file in files:
        if not file.is_file():
            raise FileNotFoundError(f"The source {file} is not a file")
    return files


def _cache() -> Path:
    root = os.environ.get("TORCH_EXTENSIONS_DIR") or cpp_extension.get_default_build_root()
    return Path(root, "torchnpu_sim", _short_hash(SIMULATOR))  # one for each installation


def _short_hash(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:8]


def _ninja_rules(library: str, sources: list[Path], cflags: list[str], ldflags: list[str]) -> str:
    def words(arguments: list[str]) -> str:
        return ninja.escape(shlex.join(arguments))

    compiler = words(shlex.split(cpp_extension.get_cxx_compiler()))
    # ninja compares commands and time stamps, but is not told of system headers such as torch's.
    version = words([f"-DTORCHNPU_SIM_BUILT_WITH={torch.__version__}"])
    text = io.StringIO()
    writer = ninja.Writer(text, width=sys.maxsize)  # type: ignore[arg-type]
    writer.rule(
        "compile",
        f"{compiler} -MMD -MF $out.d {version} {words(cflags)} -c $in -o $out",
        description="Compiling $in",
        depfile="$out.d",
        deps="gcc",
    )
    writer.rule("link", f"{compiler} -shared $in {words(ldflags)} -o $out", "Linking $out")
    objects = [f"{_short_hash(source)}.o" for source in sources]
    for target, source in zip(objects, sources, strict=True):
        writer.build([target], "compile", [ninja.escape(str(source))])
    writer.build([library], "link", objects, implicit=[ninja.escape(str(SIMULATOR))])
    return text.getvalue()


def _run_ninja(name: str, recipe: Recipe, folder: Path, verbose: bool) -> None:
    # pip's ninja is on the PATH only while its environment is activated.
    command = [shutil.which("ninja") or os.path.join(ninja.BIN_DIR, "ninja")]
    jobs = os.environ.get("MAX_JOBS", "")
    command += ["-j", jobs if jobs.isdigit() else str(len(os.sched_getaffinity(0)))]
    result = subprocess.run(
        [*command, "-v"] if verbose else command,
        cwd=folder,
        env={**os.environ, "LANGUAGE": "en"},  # the linker's messages are read below
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if verbose:
        print(result.stdout, end="")
    if result.returncode != 0:
        undefined = re.findall(r"undefined (?:reference to .|.*symbol: )(\w+::\w+)", result.stdout)
        lines = [f"Cannot build extension '{name}'.", *recipe.explain_missing(set(undefined))]
        raise RuntimeError("\n".join([*lines, "", result.stdout]))


def _rehearse_once(name: str, library: Path) -> None:
    passed = library.with_suffix(".rehearsed")
    digest = libraries.digest(library)
    if not passed.exists() or passed.read_text() != digest:
        libraries.rehearse(name, library)
        passed.write_text(digest)
