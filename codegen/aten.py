"""What the installed torch declares: its operators and its tags."""

import functools
from collections.abc import Mapping
from pathlib import Path

import torchgen
from torchgen.model import NativeFunction

_NATIVE = Path(torchgen.__file__).parent / "packaged" / "ATen" / "native"

# torchgen.gen is imported on use: it needs PyYAML, whose absence the reader must get to report.


@functools.cache
def operators() -> Mapping[str, NativeFunction]:
    """Every ATen operator by `name.overload`. Takes a second, which custom entries never pay."""
    from torchgen.gen import parse_native_yaml

    parsed = parse_native_yaml(str(_NATIVE / "native_functions.yaml"), str(_NATIVE / "tags.yaml"))
    return {str(function.func.name): function for function in parsed.native_functions}


@functools.cache
def tags() -> tuple[str, ...]:
    from torchgen.gen import parse_tags_yaml

    return tuple(sorted(parse_tags_yaml(str(_NATIVE / "tags.yaml"))))
