"""For `pytest -p torchnpu_sim.pytest_plugin`, where no launcher loads the plug-in."""

import pytest

from ._site import _torchnpu_sim_pytest

__all__: list[str] = []

_NAME = "torchnpu_sim"  # that of the launcher's entry point, so that pytest loads only one


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    if not pluginmanager.has_plugin(_NAME):
        pluginmanager.register(_torchnpu_sim_pytest, _NAME)
