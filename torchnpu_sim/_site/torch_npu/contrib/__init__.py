"""Importing `transfer_to_npu` from here sends code that was written for CUDA to the npu."""
