"""The names of the real torch_npu, whether they are simulated or not.

`torch_npu.npu` goes by its other name, `torch.npu`. Under `torch.ops.npu` are the operators, and
under `torch.cuda` what `transfer_to_npu` puts there.
"""

import difflib
import functools
import re
from pathlib import Path


@functools.cache
def modules() -> dict[str, frozenset[str]]:
    """The names in each module, those of its submodules among them."""
    text = Path(__file__).with_name("real.txt").read_text()
    entries = re.findall(r"^([\w.]+):(.*(?:\n .*)*)", text, re.MULTILINE)
    return {module: frozenset(names.split()) for module, names in entries}


def has(module: str, name: str) -> bool:
    return name in modules().get(module, ())


@functools.lru_cache(maxsize=1024)  # it takes milliseconds, and a program may probe in a loop
def nearest(module: str, name: str) -> str | None:
    """The name of which `name` may be a mistyping."""
    matches = difflib.get_close_matches(name, modules().get(module, ()), n=1, cutoff=0.8)
    return matches[0] if matches else None
