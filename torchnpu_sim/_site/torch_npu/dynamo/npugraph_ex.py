"""Another name of the package `npugraph_ex`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("npugraph_ex")
