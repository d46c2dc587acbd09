"""Keeps the user's files as they are. See Note [Why a view of the files] in csrc/preload/view.h."""

import contextlib
import ctypes
import os
import shutil
import stat
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .._report.plan import FileChange

_LIBRARY = Path(__file__).with_name("libtorchnpu_sim_view.so")
_STANDS_FOR = "/dev/null/"

# Landlock's system calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GUARDS_TRUNCATION = 3  # from this version on
_PR_SET_NO_NEW_PRIVS = 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_FOLDER = (1 << 14) - (1 << 4)  # to remove, to make and to move each kind of entry


class FileView:
    """A scratch folder for all that a command changes. Only `exempt` it may really change."""

    def __init__(self, exempt: Path) -> None:
        if not _LIBRARY.is_file():
            raise OSError(f"{_LIBRARY} is missing: build torchnpu_sim again")
        self._exempt = exempt.resolve()
        self._folder = Path(tempfile.mkdtemp(prefix="torchnpu_sim-")).resolve()
        self._files = self._folder / "files"
        try:
            self._prepare()
        except OSError:
            self.close()
            raise
        self._lock = _landlock_rules([self._folder, self._exempt, Path("/dev"), Path("/proc")])

    def _prepare(self) -> None:
        (self._folder / "removed").mkdir()
        # Calls that the view does not know work in a folder that is really there.
        temporary = Path(f"{self._files}{self._folder.parent}")
        temporary.mkdir(parents=True)
        (self._folder / "tmp").symlink_to(temporary)
        self._library = _LIBRARY
        if {" ", ":"} & set(str(_LIBRARY)):  # which would divide LD_PRELOAD
            self._library = self._folder / _LIBRARY.name
            self._library.symlink_to(_LIBRARY)
        if {" ", ":"} & set(str(self._library)):
            raise OSError("a plan needs a TMPDIR with no space or colon in it")

    @property
    def is_locked(self) -> bool:
        """Whether the kernel refuses the changes that do not go through the view."""
        return self._lock is not None and _landlock_version() >= _GUARDS_TRUNCATION

    def variables(self) -> dict[str, str]:
        preloaded = filter(None, [os.environ.get("LD_PRELOAD"), str(self._library)])
        return {
            "LD_PRELOAD": ":".join(preloaded),
            "TMPDIR": str(self._folder / "tmp"),
            "_TORCHNPU_SIM_VIEW": str(self._folder),
            "_TORCHNPU_SIM_VIEW_EXEMPT": str(self._exempt),
        }

    def lock_this_process(self) -> None:
        if self._lock is not None:
            libc = ctypes.CDLL(None, use_errno=True)
            if libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or libc.syscall(
                _RESTRICT_SELF, self._lock, 0
            ):
                raise OSError(ctypes.get_errno(), "Landlock")

    def changes(self) -> tuple[FileChange, ...]:
        """What would be different now, had the command run without the view."""
        changes = [each for each in self._written() if "/__pycache__/" not in each.path]
        marks = (self._folder / "removed").iterdir()
        removed = {os.readlink(mark).removeprefix(_STANDS_FOR) for mark in marks}
        changes += (
            FileChange(path, "remove", 0)
            for path in removed
            if os.path.dirname(path) not in removed and not os.path.lexists(f"{self._files}{path}")
        )
        return tuple(sorted(changes, key=lambda change: change.path))

    def _written(self) -> Iterator[FileChange]:
        copies = (
            os.path.join(top, name) for top, _, names in os.walk(self._files) for name in names
        )
        for copy in copies:
            # A link may lead nowhere, and a process may have outlived the command.
            with contextlib.suppress(OSError):
                if change := _compare(copy, copy.removeprefix(str(self._files))):
                    yield change

    def close(self) -> None:
        _unlock(self._folder)
        shutil.rmtree(self._folder, ignore_errors=True)


def _unlock(top: Path) -> None:
    """The command may have made folders that cannot be emptied."""
    for parent, folders, _ in os.walk(top):
        for folder in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(folder):
                with contextlib.suppress(OSError):
                    os.chmod(folder, stat.S_IRWXU)


def _compare(copy: str, path: str) -> FileChange | None:
    if os.path.islink(copy) and (target := os.readlink(copy)).startswith(_STANDS_FOR):
        copy = target.removeprefix(_STANDS_FOR) or path
    new = os.stat(copy)
    if not stat.S_ISREG(new.st_mode):
        return None
    if not os.path.exists(path):
        return FileChange(path, "create", new.st_size) if new.st_size else None  # or it is a lock
    old = os.stat(path)
    is_same = new.st_size == old.st_size and (not new.st_size or new.st_mtime_ns == old.st_mtime_ns)
    return None if is_same else FileChange(path, "replace", new.st_size)


def require_view() -> None:
    """Ends a process of a plan that could write valueless tensors to the real files."""
    is_loaded = os.fsencode(_LIBRARY.name) in Path("/proc/self/maps").read_bytes()
    if not is_loaded or not os.environ.get("_TORCHNPU_SIM_VIEW"):
        raise SystemExit(
            "torchnpu-sim plan: this process has lost the library that protects your files. To "
            'preload another, keep ours: LD_PRELOAD="another.so:$LD_PRELOAD".'
        )


def _landlock_version() -> int:
    return int(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1))


def _landlock_rules(writable: list[Path]) -> int | None:
    """A descriptor of rules that forbid every other change, or None if the kernel lacks them."""
    syscall = ctypes.CDLL(None).syscall
    version = _landlock_version()
    if version < 2:  # the first forbids every move between folders
        return None
    to_files = _WRITE_FILE | (_TRUNCATE if version >= _GUARDS_TRUNCATION else 0)
    to_folders = to_files | _CHANGE_FOLDER
    rules: int = syscall(_CREATE_RULESET, struct.pack("=Q", to_folders), ctypes.c_size_t(8), 0)
    if rules < 0:
        return None
    outputs = [Path(f"/proc/self/fd/{number}") for number in (1, 2)]  # for /dev/stdout
    for path in [*writable, *filter(Path.is_file, outputs)]:
        with contextlib.suppress(OSError):
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", to_folders if path.is_dir() else to_files, descriptor)
            syscall(_ADD_RULE, rules, 1, rule, 0)
            os.close(descriptor)
    return rules
