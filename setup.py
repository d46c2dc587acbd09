"""Builds torchnpu_sim._C. The project's metadata is in pyproject.toml."""

import os
import shutil
import sys
from pathlib import Path

try:
    import ninja
    import torch
    from setuptools import Extension, setup
    from setuptools.command.build_py import build_py
    from torch.utils.cpp_extension import BuildExtension, CppExtension, include_paths
    from yaml import SafeLoader  # noqa: F401  (a bare `import yaml` could find the yaml/ folder)
except ImportError as error:
    sys.exit(
        f"Cannot build torchnpu_sim: {error}. Without build isolation, first install torch and: "
        "pip install 'setuptools>=77' ninja numpy pyyaml"
    )

ROOT = Path(__file__).parent.resolve()
GENERATED = Path("build/generated")
OBJECTS = Path("build/temp")
# Folders that ship inside the package, so that it has a single top-level name.
SHIPPED = {"codegen": "codegen", "yaml": "yaml", "include": "csrc/include"}


def generate_sources() -> list[str]:
    import codegen

    try:
        sources = codegen.generate(codegen.DEFAULT_YAML, GENERATED, torch_version=torch.__version__)
    except codegen.CodegenError as error:
        sys.exit(str(error))
    from codegen.chip_tables import generate_chip_tables

    return [str(path) for path in (*sources, generate_chip_tables(GENERATED))]


def files(folder: str | Path, pattern: str) -> list[str]:
    return sorted(str(path) for path in Path(folder).rglob(pattern))


def discard_objects_of_another_torch() -> None:
    """ninja is not told of torch's headers, so it would keep these after an upgrade in place."""
    record = OBJECTS / "torch_version.txt"
    if record.exists() and record.read_text() != torch.__version__:
        shutil.rmtree(OBJECTS)
    OBJECTS.mkdir(parents=True, exist_ok=True)
    record.write_text(torch.__version__)


def record_configuration(extension: Extension) -> str:
    """A file that changes with all that shapes the library, but has no time stamp of its own."""
    from codegen.output import write_if_changed

    variables = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
    lines = [
        f"torch {torch.__version__}",
        *(f"{name}={os.environ.get(name, '')}" for name in variables),
        *extension.extra_compile_args,
        *extension.sources,
        *extension.depends,
    ]
    record = OBJECTS / "configuration.txt"
    write_if_changed(record, "\n".join(map(str, lines)))
    return str(record)


class BuildPython(build_py):
    """Starts afresh, or a module that was deleted since the last build would still ship."""

    def run(self) -> None:
        for stale in Path(self.build_lib, "torchnpu_sim").rglob("*.py"):
            stale.unlink()
        super().run()


class Build(BuildExtension):
    """Generates, compiles, and puts beside the library what it needs at run time."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.build_temp = str(OBJECTS)  # pip would pick a new folder each time
        self.force = False  # torch would link again even when nothing has changed

    def build_extensions(self) -> None:
        self.compiler.force = True  # link an outdated library even if no object is newer
        super().build_extensions()

    def run(self) -> None:
        (extension,) = self.extensions
        extension.sources += generate_sources()
        extension.depends += files(GENERATED, "*.h")
        discard_objects_of_another_torch()
        extension.depends.append(record_configuration(extension))
        super().run()

        package = Path(self.get_ext_fullpath(extension.name)).parent
        (package / "_built_with.py").write_text(f'TORCH_VERSION = "{torch.__version__}"\n')
        for name, source in SHIPPED.items():
            target = package / name
            if self.inplace:
                target.unlink(missing_ok=True)
                target.symlink_to(Path("..", source))
            else:
                shutil.rmtree(target, ignore_errors=True)
                shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))


def extension() -> Extension:
    torch_headers = include_paths()
    system_headers = [*torch_headers, f"{torch_headers[0]}/kineto"]  # their warnings are not ours
    library: Extension = CppExtension(
        "torchnpu_sim._C",
        sources=files("csrc", "*.cpp"),
        depends=[*files("csrc", "*.h"), "setup.py"],
        include_dirs=[str(ROOT / folder) for folder in ("csrc", "csrc/include", GENERATED)],
        define_macros=[("USE_KINETO", None)],
        extra_compile_args=[
            "-std=c++20",
            "-O2",
            "-g0",
            "-fopenmp",  # at::parallel_for is serial without it
            "-fvisibility=hidden",
            "-fvisibility-inlines-hidden",  # these two make a small operator's many calls direct
            "-fno-plt",
            "-Wall",
            "-Wextra",
            *(["-Werror"] if os.environ.get("TORCHNPU_SIM_WERROR") == "1" else []),
            *(f"-isystem{folder}" for folder in system_headers),
        ],
        # Out-of-tree operators link against this name, and find the library already loaded.
        extra_link_args=["-fopenmp", "-Wl,-soname,libtorchnpu_sim.so"],
    )
    return library


sys.path.insert(0, str(ROOT))  # for codegen/
if not shutil.which("ninja"):  # the environment is not activated; torch would compile serially
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), ninja.BIN_DIR])
os.environ.setdefault("MAX_JOBS", str(len(os.sched_getaffinity(0))))
setup(
    ext_modules=[extension()],
    cmdclass={"build_ext": Build, "build_py": BuildPython},
    # A wheel needs the very release that it was compiled against.
    install_requires=[
        f"torch=={torch.__version__.partition('+')[0]}",
        "ninja",
        "numpy",
        "pyyaml",
        "setuptools",
    ],
)
