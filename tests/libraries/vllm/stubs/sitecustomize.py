"""Lets PyPI's torchvision, a CUDA build, be imported with any build of torch.

With a CPU build its operators do not load, and this module would fail to find them. vllm-ascend
imports torchvision for every model, but a text model calls none of it.
"""

import sys
from types import ModuleType

_NAME = "torchvision._meta_registrations"
sys.modules[_NAME] = ModuleType(_NAME)
