"""The `pytest11` entry point of this folder, which the launcher puts on PYTHONPATH."""

import sys
from collections.abc import Generator

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: "pytest.Config") -> Generator[None, object, None]:
    """The plug-in imports torch, so it waits for the conftest.py files, which may set variables.

    Never raises: a child with another Python, torch or pytest must still run its tests.
    """
    yield
    try:
        early_config.pluginmanager.import_plugin("torchnpu_sim.pytest_plugin")
    except Exception as error:
        message = f"torchnpu_sim warning: {sys.executable} cannot load the pytest plug-in: {error}"
        print(message, file=sys.stderr)
