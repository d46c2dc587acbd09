"""The checks that run before the library is opened."""

import importlib
import json
import shutil
import sys

import pytest
import torch

from support import ROOT, run_python


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Imports a copy of the loader from a package of these files, and returns its complaint."""

    def attempt(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        shutil.copy(ROOT / "torchnpu_sim/_loader.py", tmp_path / "scratch")
        monkeypatch.syspath_prepend(tmp_path)
        with pytest.raises(ImportError) as caught:
            importlib.import_module("scratch._loader")
        return str(caught.value)

    yield attempt
    for name in ("scratch", "scratch._built_with"):
        sys.modules.pop(name, None)


def built_with(version):
    return {"scratch/_C.py": "", "scratch/_built_with.py": f"TORCH_VERSION = {version!r}"}


def test_another_torch_is_refused_before_the_library_loads():
    result = run_python(
        code="""
        import sys, torch
        torch.__version__ = "1.2.3"
        try:
            import torchnpu_sim
        except ImportError as error:
            print(error, "torchnpu_sim._C" in sys.modules)
        """
    )
    assert f"built against torch {torch.__version__}, but torch 1.2.3" in result.stdout
    assert f"pip install --no-build-isolation --no-deps --editable {ROOT} False" in result.stdout


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({"url": "file:///src/sim", "dir_info": {}}, "file:///src/sim"),
        ({"url": "file:///r", "vcs_info": {"vcs": "git", "commit_id": "ab"}}, "git+file:///r@ab"),
        ({"url": "file:///sim.whl", "archive_info": {}}, "<its checkout or sdist>"),
        ({}, "<its checkout or sdist>"),
    ],
)
def test_the_rebuild_command_names_the_source(refusal, origin, source):
    record = {"torchnpu_sim-1.0.dist-info/direct_url.json": json.dumps(origin)}
    assert refusal(built_with("1.0.0") | record).endswith(f"--no-cache-dir {source}")


def test_another_build_of_the_same_release_passes_the_version_check(refusal):
    message = refusal(built_with(torch.__version__.partition("+")[0] + "+cu999"))
    assert "cannot share a process" in message  # the next check: the real package is loaded here


@pytest.mark.parametrize("present", ["_built_with.py", "_C.py"])
def test_an_unbuilt_checkout_says_so(refusal, present):
    assert "has not been built" in refusal({f"scratch/{present}": ""})
