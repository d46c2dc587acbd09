"""What a failed look-up records, and what its error says."""

from importlib.machinery import PathFinder
from types import FrameType, ModuleType

from .. import _unsimulated
from . import real

_NOT_SIMULATED = "the real torch_npu has this name, but torchnpu_sim does not simulate it"

# torch asks a device module for optional parts, and pickle asks every module for a function.
_PROBING_PACKAGES = ("pickle", "torch", "torch_npu", "torchnpu_sim")


def record(full_name: str, caller: FrameType, detail: str = _NOT_SIMULATED) -> None:
    """Records the look-up of a name that is not simulated, if the program itself made it."""
    module = caller.f_globals.get("__name__", "")
    traces_the_program = module.startswith("torch._dynamo.variables.")
    if traces_the_program or module.partition(".")[0] not in _PROBING_PACKAGES:
        _unsimulated.note(full_name, detail)


def missing_attribute(
    module: ModuleType, module_name: str, name: str, caller: FrameType
) -> AttributeError:
    """Records a failed look-up if the real package has the name, and returns the error for it."""
    message = f"module {module_name!r} has no attribute {name!r}"
    if name.startswith("__"):  # Python's own, for which inspect and others ask every module
        pass
    elif not real.has(module_name, name):
        if nearest := real.nearest(module_name, name):
            message += f" (the nearest name in the real torch_npu is {nearest!r})"
    elif PathFinder.find_spec(name, vars(module).get("__path__", [])):
        message += f" (import {module_name}.{name} first)"
    else:
        record(f"{module_name}.{name}", caller)
        message += f": {_NOT_SIMULATED}"
    return AttributeError(message, name=name, obj=module)
