"""Runs tf.raw_ops.SparseFillEmptyRows on request, in an interpreter that needs no torch.

It prints TensorFlow's version, then answers each line of input with one line. `load FOLDER` reads
inputs.npz from the folder and writes outputs.npz there; any other line runs the same inputs again.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def main() -> None:
    print(tf.__version__, flush=True)
    inputs = {}
    for line in sys.stdin:
        if line.startswith("load "):
            folder = Path(line.removeprefix("load ").rstrip("\n"))
            inputs = {name: tf.constant(a) for name, a in np.load(folder / "inputs.npz").items()}
            np.savez(folder / "outputs.npz", *tf.raw_ops.SparseFillEmptyRows(**inputs))
        else:
            tf.raw_ops.SparseFillEmptyRows(**inputs)
        print("done", flush=True)


if __name__ == "__main__":
    main()
