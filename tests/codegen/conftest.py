from pathlib import Path
from textwrap import dedent

import pytest

import codegen


@pytest.fixture(autouse=True)
def _no_extension_switch(monkeypatch):
    monkeypatch.delenv("ACLNN_EXTENSION_SWITCH", raising=False)


@pytest.fixture(scope="session")
def sample_yaml():
    """A small file that uses every section, key and version form."""
    return Path(__file__).parent / "sample.yaml"


@pytest.fixture(scope="session")
def upstream_data():
    """The folder with op-plugin's own yaml and baseline, which are not part of this project."""
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not (folder / "op_plugin_functions.yaml").exists():
        pytest.skip("op-plugin's op_plugin_functions.yaml is absent")
    return folder


@pytest.fixture
def write_yaml(tmp_path, monkeypatch):
    """Saves text or bytes as `f.yaml` in a new working directory."""
    monkeypatch.chdir(tmp_path)

    def write(content):
        path = Path("f.yaml")
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return path

    return write


@pytest.fixture
def generated(write_yaml):
    """Generates from yaml text, and returns the text of each file by its name."""

    def generate(content, **options):
        codegen.generate(write_yaml(content), "out", **options)
        return {path.name: path.read_text() for path in Path("out").rglob("*.*")}

    return generate


@pytest.fixture
def refusal(write_yaml):
    """The error that yaml text gets, having checked that nothing was written."""

    def refuse(content, **options):
        with pytest.raises(codegen.CodegenError) as caught:
            codegen.generate(write_yaml(content), "out", **options)
        assert not Path("out").exists()
        return str(caught.value)

    return refuse
