"""The conformance cases that cannot hold, each with its reason. One that passes is an error."""

_ACCUMULATES_BY_DEVICE = "torch picks a more accurate bfloat16 accumulation on the CPU alone"

EXPECTED_FAILURES = {
    "forward[nn.functional.linear_cross_entropy.chunked-bfloat16]": _ACCUMULATES_BY_DEVICE,
    "forward[nn.functional.linear_cross_entropy.chunked_none-bfloat16]": _ACCUMULATES_BY_DEVICE,
}
