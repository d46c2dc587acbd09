"""Makes seeded changes in the folders 0, 1, ..., and prints each outcome and the final trees."""

import errno
import os
import random
import shutil
import sys
from pathlib import Path

NAMES = "abc"


def tree(folder):
    found = {}
    for path in sorted(Path(folder).iterdir()):
        if path.is_symlink():
            found[path.name] = f"-> {path.readlink()}"
        else:
            found[path.name] = tree(path) if path.is_dir() else path.read_bytes()
    return found


def write(path, mode, text):
    with open(path, mode) as file:
        file.write(text)


def change(choose, text):
    a, b = ("/".join(choose.choices(NAMES, k=choose.choice([1, 1, 2, 2, 3]))) for _ in range(2))
    actions = {
        "write": lambda: write(a, choose.choice(["w", "a", "x", "r+"]), text),
        "read": lambda: Path(a).read_text(),
        "truncate": lambda: os.truncate(a, choose.randrange(3)),
        "mkdir": lambda: os.mkdir(a),
        "rmdir": lambda: os.rmdir(a),
        "unlink": lambda: os.unlink(a),
        "rmtree": lambda: shutil.rmtree(a),
        "rename": lambda: os.rename(a, b),
        "copy": lambda: shutil.copy2(a, b),
        "symlink": lambda: os.symlink(b, a),
        "list": lambda: sorted((e.name, e.is_symlink()) for e in os.scandir(f"{a}/../{b[0]}")),
        "resolve": lambda: os.path.relpath(os.path.realpath(a, strict=True)),
    }
    name = choose.choice(list(actions))
    try:
        return name, a, b, actions[name]()
    except OSError as error:
        # A renaming can have several faults at once, and either may be reported.
        return name, a, b, "fails" if name == "rename" else errno.errorcode.get(error.errno)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        os.chdir(str(seed))
        choose = random.Random(seed)
        for step in range(60):
            print(seed, *change(choose, f"text {step}"))
        print(tree("."))
        os.chdir("..")
