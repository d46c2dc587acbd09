"""The conformance cases that cannot hold, each with its reason. One that passes is an error."""

EXPECTED_FAILURES = {}
