"""Each way to install from source, with a real compile. An isolated one also fetches torch."""

import sys

import pytest
import torch

from support.installing import Environment, build_sdist, copy_project, run

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return copy_project(tmp_path / "project")


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "venv")


needs_the_default_torch = pytest.mark.skipif(
    not torch.__version__.startswith("2.13.0"), reason="an isolated build is for torch 2.13.0"
)


@needs_the_default_torch
def test_pip_install_of_a_folder(project, environment):
    environment.install(".", cwd=project)
    environment.check_main_job()


@needs_the_default_torch
def test_pip_install_from_git(project, environment):
    for link in ("codegen", "include", "yaml"):
        (project / "torchnpu_sim" / link).unlink(missing_ok=True)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run("git", *identity, *command, cwd=project)
    environment.install("--no-cache-dir", f"git+{project.as_uri()}")
    environment.check_main_job()
    commit = run("git", "rev-parse", "HEAD", cwd=project).strip()
    another_torch = "import torch; torch.__version__ = '1.0.0'; import torchnpu_sim"
    assert f"git+{project.as_uri()}@{commit}" in environment.run("-c", another_torch, check=False)


@needs_the_default_torch
def test_a_wheel_built_from_the_sdist(project, environment, tmp_path):
    sdist = build_sdist(project, tmp_path)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", sdist, cwd=tmp_path)
    environment.install("--no-index", *tmp_path.glob("*.whl"))
    environment.check_main_job()
    job = [environment.python, "-c", "import torch; torch.save(torch.ones(1).npu(), 'weights')"]
    assert "plan: fits" in environment.run("-m", "torchnpu_sim", "plan", "--", *job)
    assert not (environment.folder / "weights").exists()


def test_without_isolation_the_installed_torch_is_used(project, environment):
    environment.install("--no-index", "--no-build-isolation", project)
    environment.check_main_job()
    assert torch.__path__[0] in (project / "build/temp/build.ninja").read_text()
    assert torch.__version__ in (environment.packages / "torchnpu_sim/_built_with.py").read_text()
