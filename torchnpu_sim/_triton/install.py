"""All that changes in Triton for good. `language` has what changes while a kernel runs."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl
from triton.backends import Backend, backends
from triton.runtime import autotuner, interpreter

from . import cann, driver, launch, libentry
from .routing import as_launcher, device_types_in

_Function = Callable[..., Any]


def install() -> None:
    # Without a GPU, a compiled kernel has nowhere else to go. An interpreted one has the CPU.
    triton.JITFunction.run = _route(triton.JITFunction.run, refuses_cpu=True)
    interpreted = interpreter.InterpretedFunction
    interpreted.run = _route(interpreted.run, refuses_cpu=False)
    _take_first_configuration(autotuner.Autotuner)
    triton.autotune = triton.runtime.autotune = _drop_tuning_hints(triton.autotune)

    for name, backend in backends.items():
        if name != driver.BACKEND:
            backend.driver.is_active = staticmethod(_unless_npu(backend.driver.is_active))
    backends[driver.BACKEND] = Backend(driver.NPUBackend, driver.NPUDriver)

    tl.extra.cann = sys.modules["triton.language.extra.cann"] = cann
    for name in cann.__all__:
        sys.modules[f"triton.language.extra.cann.{name}"] = getattr(cann, name)
    triton.runtime.libentry = sys.modules["triton.runtime.libentry"] = libentry
    vars(tl.math).setdefault("tanh", cann.libdevice.tanh)


def _route(run: _Function, refuses_cpu: bool) -> _Function:
    def routed(kernel: Any, /, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        devices = device_types_in((*args, *kwargs.values()))
        has_no_other_device = devices <= ({"cpu"} if refuses_cpu else set())
        if "npu" in devices or (has_no_other_device and driver.is_in_charge()):
            return None if warmup else launch.launch(kernel, grid, args, kwargs)
        return run(kernel, *args, grid=grid, warmup=warmup, **kwargs)

    return as_launcher(routed, run)


def _take_first_configuration(tuner: Any) -> None:
    """The interpreter's times say nothing of a chip's, so none is measured or kept on disk."""
    run, bench, check_disk_cache = tuner.run, tuner._bench, tuner.check_disk_cache

    def _run(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return run(self, *args, **kwargs)

    def _bench(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if "npu" in device_types_in((*args, *kwargs.values())):
            return [0.0, 0.0, 0.0]
        return bench(self, *args, **kwargs)

    def _check_disk_cache(self: Any, key: Any, configs: Any, measure: _Function) -> Any:
        if "npu" in device_types_in(self.nargs.values()) or driver.is_in_charge():
            measure()
            return False
        return check_disk_cache(self, key, configs, measure)

    tuner.run = as_launcher(_run, run)
    tuner._bench, tuner.check_disk_cache = _bench, _check_disk_cache


def _drop_tuning_hints(autotune: _Function) -> _Function:
    @functools.wraps(autotune)
    def accepting(*args: Any, hints: Any = None, auto_prof_dir: Any = None, **kwargs: Any) -> Any:
        return autotune(*args, **kwargs)

    return accepting


def _unless_npu(is_active: Callable[[], bool]) -> Callable[[], bool]:
    """After `transfer_to_npu`, `torch.cuda.is_available()` would wake CUDA's driver."""
    return lambda: not driver.NPUDriver.is_active() and is_active()
