"""The parts of `torchnpu_sim.extension`. Loading a built package imports only `libraries`."""

import logging

# A CUDA build of torch warns on this import if there is no GPU, which our extensions never use.
_logger = logging.getLogger("torch.utils.cpp_extension")
_logger.disabled = True
try:
    import torch.utils.cpp_extension  # noqa: F401
finally:
    _logger.disabled = False
