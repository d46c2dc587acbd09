"""Compares the simulator with a checkout of op-plugin: see docs/internals/development.md."""
