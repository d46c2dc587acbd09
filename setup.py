"""Builds torchnpu_sim._C. The project's metadata is in pyproject.toml."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.resolve()))  # for build_rules.py and codegen/

try:
    import torch
    from setuptools import Extension, setup
    from setuptools.command.build_ext import build_ext
    from setuptools.command.build_py import build_py
    from yaml import SafeLoader  # noqa: F401  (a bare `import yaml` could find the yaml/ folder)

    import build_rules
    import codegen
    from codegen.chip_tables import generate_chip_tables
except ImportError as error:
    sys.exit(
        f"Cannot build torchnpu_sim: {error}. Without build isolation, first install torch and: "
        "pip install 'setuptools>=77' ninja numpy pyyaml"
    )

# Folders that ship inside the package, so that it has a single top-level name.
SHIPPED = {"codegen": "codegen", "yaml": "yaml", "include": "csrc/include"}
# Builds for a chip look for the headers beside torch_npu and in CANN's folder.
SHIPPED |= dict.fromkeys(["_site/torch_npu/include", "_machine/cann/include"], "csrc/include")
STANDALONE_FOLDER = "_machine/cann/lib64"
PRELOADED_FOLDER = "_plan"


def build_libraries() -> tuple[Path, Path, Path]:
    folder = build_rules.GENERATED
    try:
        sources = codegen.generate(codegen.DEFAULT_YAML, folder, torch_version=torch.__version__)
        return build_rules.build([*sources, *generate_chip_tables(folder)])
    except codegen.CodegenError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError:
        sys.exit("Cannot build torchnpu_sim: see the compiler's messages above.")


def write_libtorch_npu(package: Path) -> None:
    """A linker script, through which `-ltorch_npu` links the simulator."""
    script = package / "_site/torch_npu/lib/libtorch_npu.so"
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(f"INPUT(../../../_C{sysconfig.get_config_var('EXT_SUFFIX')})\n")


class BuildPython(build_py):
    """Starts afresh, or a module that was deleted since the last build would still ship."""

    def run(self) -> None:
        for stale in Path(self.build_lib, "torchnpu_sim").rglob("*.py"):
            stale.unlink()
        super().run()


class Build(build_ext):
    """Generates, compiles, and puts beside the library what it needs at run time."""

    def build_extension(self, ext: Extension) -> None:
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        library, standalone, preloaded = build_libraries()
        self.others = {STANDALONE_FOLDER: standalone, PRELOADED_FOLDER: preloaded}
        shutil.copy2(library, target)

    def run(self) -> None:
        super().run()
        package = Path(self.get_ext_fullpath("torchnpu_sim._C")).parent
        (package / "_built_with.py").write_text(f'TORCH_VERSION = "{torch.__version__}"\n')
        for folder, library in self.others.items():
            target = package / folder / library.name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)  # a running program may have it mapped
            shutil.copy2(library, target)
        write_libtorch_npu(package)
        for name, source in SHIPPED.items():
            target = package / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if self.inplace:
                target.unlink(missing_ok=True)
                target.symlink_to(os.path.relpath(source, target.parent))
            else:
                shutil.rmtree(target, ignore_errors=True)
                shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))


setup(
    ext_modules=[Extension("torchnpu_sim._C", sources=[])],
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
