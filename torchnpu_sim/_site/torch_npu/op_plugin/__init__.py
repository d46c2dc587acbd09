"""The Python side of op-plugin."""
