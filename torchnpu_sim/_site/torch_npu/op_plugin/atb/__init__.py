"""The operators of ATB, the Ascend Transformer Boost library."""
