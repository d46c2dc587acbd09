"""Builds torchnpu_sim._C. The project's metadata is in pyproject.toml."""

import os
import shutil
import sys
from pathlib import Path

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, include_paths

ROOT = Path(__file__).parent.resolve()
GENERATED = Path("build/generated")
# Folders that ship inside the package, so that it has a single top-level name.
SHIPPED = {"codegen": "codegen", "yaml": "yaml", "include": "csrc/include"}


def generate_sources() -> list[str]:
    sys.path.append(str(ROOT))  # last, or `import yaml` could find the yaml/ folder
    import codegen

    try:
        sources = codegen.generate(codegen.DEFAULT_YAML, GENERATED, torch_version=torch.__version__)
    except codegen.CodegenError as error:
        sys.exit(str(error))
    from codegen.chip_tables import generate_chip_tables

    return [str(path) for path in (*sources, generate_chip_tables(GENERATED))]


def files(folder: str | Path, pattern: str) -> list[str]:
    return sorted(str(path) for path in Path(folder).rglob(pattern))


class Build(BuildExtension):
    """Generates, compiles, and puts beside the library what it needs at run time."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.build_temp = "build/temp"  # pip would pick a new folder each time
        self.force = False

    def run(self) -> None:
        (extension,) = self.extensions
        extension.sources += generate_sources()
        extension.depends += files(GENERATED, "*.h")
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


def extension() -> CppExtension:
    torch_headers = include_paths()
    system_headers = [*torch_headers, f"{torch_headers[0]}/kineto"]  # their warnings are not ours
    return CppExtension(
        "torchnpu_sim._C",
        sources=files("csrc", "*.cpp"),
        depends=[*files("csrc", "*.h"), "setup.py"],
        include_dirs=[str(ROOT / folder) for folder in ("csrc", "csrc/include", GENERATED)],
        define_macros=[("USE_KINETO", None)],
        extra_compile_args=[
            "-std=c++20",
            "-O3",
            "-g0",
            "-fopenmp",  # at::parallel_for is serial without it
            "-fvisibility=hidden",
            "-Wall",
            "-Wextra",
            *(["-Werror"] if os.environ.get("TORCHNPU_SIM_WERROR") == "1" else []),
            *(f"-isystem{folder}" for folder in system_headers),
        ],
        # Out-of-tree operators link against this name, and find the library already loaded.
        extra_link_args=["-fopenmp", "-Wl,-soname,libtorchnpu_sim.so"],
    )


os.environ.setdefault("MAX_JOBS", str(len(os.sched_getaffinity(0))))
setup(
    ext_modules=[extension()],
    cmdclass={"build_ext": Build},
    # A wheel needs the very release that it was compiled against.
    install_requires=[
        f"torch=={torch.__version__.partition('+')[0]}",
        "ninja",
        "numpy",
        "pyyaml",
        "setuptools",
    ],
)
