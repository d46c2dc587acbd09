"""Profiling that a file or a daemon starts. vllm-ascend imports this; none of it is simulated."""
