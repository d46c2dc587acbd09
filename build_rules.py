"""Compiles csrc/ with ninja. docs/internals/development.md says why it is done this way."""

import io
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path

import ninja
import torch
from torch.utils import cpp_extension

from codegen.output import write_if_changed

SOURCES = Path("csrc")
GENERATED = Path("build/generated")
OBJECTS = Path("build/temp")

_PRECOMPILED = OBJECTS / "precompiled.h"
_LIBRARY = OBJECTS / "libtorchnpu_sim.so"
# The same without torch, for programs with a `main`. It has the same soname, so a library of
# kernels that is linked against it uses the first in a process that has loaded torchnpu_sim.
_STANDALONE_LIBRARY = OBJECTS / "standalone" / _LIBRARY.name
# Preloaded into every program of a plan, so it needs nothing but the C library.
_PRELOADED_LIBRARY = OBJECTS / "libtorchnpu_sim_view.so"
_MOST_COMPILED_ALONE = 2  # in one folder; more than that are quicker together
_STANDALONE = "standalone"
_PRELOAD = "preload"
_WITHOUT_TORCH = ("driver", "ascendc", _STANDALONE)


def build(generated: list[Path]) -> tuple[Path, Path, Path]:
    """Compiles what has changed, and returns the libraries. Raises CalledProcessError."""
    write_if_changed(_PRECOMPILED, _including([SOURCES / "precompiled.h"]))
    write_if_changed(OBJECTS / "build.ninja", _rules([*sorted(SOURCES.rglob("*.cpp")), *generated]))
    write_if_changed("build/compile_flags.txt", "\n".join(_compile_flags(Path.cwd())))  # for clang
    # pip's ninja is on the PATH only while its environment is activated.
    program = shutil.which("ninja") or os.path.join(ninja.BIN_DIR, "ninja")
    jobs = os.environ.get("MAX_JOBS") or str(len(os.sched_getaffinity(0)))
    defaults = {"NINJA_STATUS": "[%f/%t, %e s] ", "CCACHE_SLOPPINESS": "pch_defines,time_macros"}
    command = [program, "-f", str(OBJECTS / "build.ninja"), "-j", jobs]
    subprocess.run(command, env=defaults | dict(os.environ), check=True)
    return _LIBRARY, _STANDALONE_LIBRARY, _PRELOADED_LIBRARY


def _compile_flags(root: Path = Path()) -> list[str]:
    own_headers = (Path(), SOURCES, SOURCES / "include", GENERATED)
    torch_headers = cpp_extension.include_paths()
    other_headers = (*torch_headers, f"{torch_headers[0]}/kineto", sysconfig.get_path("include"))
    return [
        *("-std=c++20", "-O2", "-fPIC", "-fwrapv", "-DNDEBUG", "-DUSE_KINETO"),
        "-DAT_PER_OPERATOR_HEADERS",  # or torch's own headers include those of every operator
        # ninja compares commands and time stamps, but is not told of system headers.
        f'-DTORCHNPU_SIM_BUILT_WITH="{torch.__version__}"',
        "-fopenmp",  # at::parallel_for is serial without it
        "-fvisibility=hidden",
        "-fvisibility-inlines-hidden",  # these two make a small operator's many calls direct
        "-fno-plt",
        *("-Wall", "-Wextra"),
        *(["-Werror"] if os.environ.get("TORCHNPU_SIM_WERROR") == "1" else []),
        *(f"-I{root / folder}" for folder in own_headers),
        *(f"-isystem{folder}" for folder in other_headers),  # their warnings are not ours
        *_flags_in("CPPFLAGS", "CFLAGS", "CXXFLAGS"),
    ]


def _link_flags() -> list[str]:
    # Out-of-tree operators link against this name, and find the library already loaded.
    return [f"-Wl,-soname,{_LIBRARY.name}", *_flags_in("LDFLAGS")]


def _torch_libraries() -> list[str]:
    return [
        "-fopenmp",
        *(f"-L{folder}" for folder in cpp_extension.library_paths()),
        *("-lc10", "-ltorch", "-ltorch_cpu", "-ltorch_python"),
    ]


def _flags_in(*variables: str) -> list[str]:
    return [flag for name in variables for flag in shlex.split(os.environ.get(name, ""))]


def _rules(sources: list[Path]) -> str:
    compiler = ninja.escape(cpp_extension.get_cxx_compiler())
    compile_flags, link_flags, torch_libraries = (
        ninja.escape(shlex.join(f())) for f in (_compile_flags, _link_flags, _torch_libraries)
    )
    text = io.StringIO()
    writer = ninja.Writer(text, width=sys.maxsize)  # type: ignore[arg-type]
    writer.variable("builddir", str(OBJECTS))
    writer.rule(
        "compile",
        f"{compiler} -MMD -MF $out.d {compile_flags} $flags -c $in -o $out",
        description="Compiling $subject",
        depfile="$out.d",
        deps="gcc",
    )
    writer.rule("link", f"{compiler} -shared $in $libraries {link_flags} -o $out", "Linking")
    writer.rule("link_alone", f"{compiler} -shared -Wl,--as-needed $in -ldl -o $out", "Linking")

    header = f"{_PRECOMPILED}.gch"
    variables = {"flags": "-x c++-header", "subject": "torch's headers"}
    writer.build([header], "compile", [str(_PRECOMPILED)], variables=variables)
    objects: dict[str, str] = {}  # each with its folder's name
    for folder, members in _by_folder(sources).items():
        uses_torch = folder.name not in (*_WITHOUT_TORCH, _PRELOAD)
        flags = f"-include {_PRECOMPILED} -fpch-preprocess" if uses_torch else ""
        if folder.name == _PRELOAD:
            flags = "-O2 -fno-exceptions -fno-sanitize=all -fno-lto"
        for subject, source in _units(folder, members).items():
            objects[str(_object_of(subject))] = folder.name
            writer.build(
                [str(_object_of(subject))],
                "compile",
                [str(source)],
                implicit=[header] if uses_torch else [],
                variables={"flags": flags, "subject": ninja.escape(str(subject))},
            )
    with_torch = [path for path, folder in objects.items() if folder not in (_STANDALONE, _PRELOAD)]
    writer.build([str(_LIBRARY)], "link", with_torch, variables={"libraries": torch_libraries})
    without_torch = [path for path, folder in objects.items() if folder in _WITHOUT_TORCH]
    writer.build([str(_STANDALONE_LIBRARY)], "link", without_torch)
    preloaded = [path for path, folder in objects.items() if folder == _PRELOAD]
    writer.build([str(_PRELOADED_LIBRARY)], "link_alone", preloaded)
    return text.getvalue()


def _by_folder(sources: list[Path]) -> dict[Path, list[Path]]:
    folders = defaultdict(list)
    for source in sources:
        folders[source.parent].append(source)
    return folders


def _units(folder: Path, sources: list[Path]) -> dict[Path, Path]:
    """The files to compile, by what each stands for: the edited sources, and the rest as one."""
    together = _object_of(folder)
    alone = [
        source
        for source in sources
        if _object_of(source).exists()
        or (together.exists() and source.stat().st_mtime > together.stat().st_mtime)
    ]
    if len(alone) > _MOST_COMPILED_ALONE:
        for source in alone:
            _object_of(source).unlink(missing_ok=True)
        alone = []
    rest = together.with_suffix(".cpp")
    write_if_changed(rest, _including([source for source in sources if source not in alone]))
    return {folder: rest} | {source: source for source in alone}


def _object_of(subject: Path) -> Path:
    return OBJECTS / f"{subject}.o"


def _including(files: list[Path]) -> str:
    return "".join(f'#include "{file}"\n' for file in files)
