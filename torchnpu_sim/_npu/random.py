"""One generator per device. Seeding does not start the devices."""

from collections.abc import Iterable

import torch

from .. import _C
from ._state import Device, checked_index, is_initialized

__all__ = [
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]


def _all_generators() -> tuple[torch.Generator, ...]:
    return tuple(_C.default_generator(index) for index in range(_C.settings().device_count))


def _current_generator() -> torch.Generator:
    return _C.default_generator(checked_index(None) if is_initialized() else 0)


def get_rng_state(device: Device = "npu") -> torch.Tensor:
    """A device's state as 16 bytes: the seed, then the offset."""
    return _C.default_generator(checked_index(device)).get_state()


def get_rng_state_all() -> list[torch.Tensor]:
    """The state of each device."""
    return [generator.get_state() for generator in _all_generators()]


def set_rng_state(new_state: torch.Tensor, device: Device = "npu") -> None:
    """Restores a state from `get_rng_state`."""
    _C.default_generator(checked_index(device)).set_state(new_state.cpu().contiguous())


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    """Restores the states from `get_rng_state_all`."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def manual_seed(seed: int) -> None:
    """Seeds the current device, if there is one."""
    if _C.settings().device_count > 0:
        _current_generator().manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    """Seeds every device."""
    for generator in _all_generators():
        generator.manual_seed(int(seed))


def seed() -> None:
    """Seeds the current device unpredictably."""
    _current_generator().seed()


def seed_all() -> None:
    """Gives every device the same unpredictable seed."""
    manual_seed_all(torch.Generator().seed())


def initial_seed() -> int:
    """The current device's seed."""
    return _current_generator().initial_seed()
