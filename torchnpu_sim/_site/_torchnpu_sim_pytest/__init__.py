"""The `pytest11` entry point of this folder. An older pytest runs its tests without the plug-in."""

import pytest

pytest_plugins = [f"{__name__}.hooks"] if int(pytest.__version__.partition(".")[0]) >= 8 else []
