"""Another name of the package `torchair`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("torchair")
