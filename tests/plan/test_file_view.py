"""The view of the files alone, with programs that need no torch."""

import contextlib
import os
import random
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import TIMEOUT
from torchnpu_sim._plan.files import FileView

SHUFFLE = Path(__file__).with_name("jobs") / "shuffle_files.py"
tree = runpy.run_path(str(SHUFFLE))["tree"]


@pytest.fixture
def view(tmp_path_factory):
    with contextlib.closing(FileView(tmp_path_factory.mktemp("exempt"))) as view:
        yield view


def run(command, cwd, view=None, locked=False):
    """Unlocked, so that only the view can have kept a file."""
    result = subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=cwd,
        env=os.environ | (view.variables() if view else {}),
        preexec_fn=view.lock_this_process if locked else None,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def python(code):
    return [sys.executable, "-S", "-c", code]


def plant(folder, choose, depth=0):
    folder.mkdir()
    for name in "abc":
        kind = choose.choice(["file", "folder", "folder", "link", "nothing"])
        if kind == "folder" and depth < 2:
            plant(folder / name, choose, depth + 1)
        elif kind == "link":
            (folder / name).symlink_to(choose.choice(["a", "b/c", *["../c"] * bool(depth)]))
        elif kind != "nothing":
            (folder / name).write_text(f"old {choose.random()}")


def changes(view, folder):
    return {(os.path.relpath(each.path, folder), each.change) for each in view.changes()}


def test_random_changes_go_as_on_a_copy_and_leave_the_files_alone(view, tmp_path):
    seeds, kept, copy = 25, tmp_path / "kept", tmp_path / "copy"
    kept.mkdir()
    for seed in range(seeds):
        plant(kept / str(seed), random.Random(seed))
    shutil.copytree(kept, copy, symlinks=True)
    before = tree(kept)
    command = [sys.executable, "-S", SHUFFLE, str(seeds)]
    assert run(command, kept, view).splitlines() == run(command, copy).splitlines()
    assert tree(kept) == before != tree(copy)


def test_a_shell_sees_its_changes_and_they_are_listed(view, tmp_path):
    (tmp_path / "old/inner").mkdir(parents=True)
    for name in "old/inner/weights", "latest", "log", "gone":
        (tmp_path / name).write_text("real\n")
    before = tree(tmp_path)
    script = """set -e
        mkdir -p new/deep; cd new/deep; echo made > file; pwd -P; cd ../..
        cp -r old twin; rm -r old; rm gone; mv new/deep/file latest
        echo more | tee -a log >/dev/null
        sed -i s/real/edited/ twin/inner/weights; chmod 600 log; touch log
        cat latest log twin/inner/weights; find . -type f | sort
    """
    assert run(script, tmp_path, view, locked=True).split() == [
        f"{tmp_path}/new/deep",
        *("made", "real", "more", "edited"),
        *("./latest", "./log", "./twin/inner/weights"),
    ]
    assert tree(tmp_path) == before
    assert changes(view, tmp_path) == {
        ("gone", "remove"),
        ("old", "remove"),
        ("latest", "replace"),
        ("log", "replace"),
        ("twin/inner/weights", "create"),
    }


def test_a_write_through_a_link_or_a_mapping_leaves_the_file_alone(view, tmp_path):
    for name in "abc":
        (tmp_path / name).write_text("real")
    (tmp_path / "soft").symlink_to(tmp_path / "a")
    before = tree(tmp_path)
    code = """if True:
        import mmap, os
        open("soft", "w").write("soft")
        os.link("b", "hard"); open("hard", "w").write("hard")
        mmap.mmap(os.open("c", os.O_RDWR), 4)[:] = b"over"
        print(*(open(name).read() for name in ("a", "hard", "c")))
    """
    assert run(python(code), tmp_path, view) == "soft hard over\n"
    assert tree(tmp_path) == before


def test_zeros_take_no_room(view, tmp_path):
    code = """if True:
        import os
        with open("weights", "wb", buffering=0) as file:
            for part in b"x" * (1 << 17), bytes(64 << 20), b"end":
                file.write(part)
            file.seek(1)
            file.write(bytes(1 << 16))
        data = open("weights", "rb").read()
        print(len(data), data.count(b"x"), data[-3:], os.stat("weights").st_blocks * 512 < 1 << 20)
    """
    size = (1 << 17) + (64 << 20) + 3
    assert run(python(code), tmp_path, view) == f"{size} {1 << 16} b'end' True\n"


def test_sockets_programs_and_libraries_work_where_they_were_made(view, tmp_path):
    code = """if True:
        import ctypes, multiprocessing.connection, os, shutil, subprocess
        with multiprocessing.connection.Listener(family="AF_UNIX") as listener:
            multiprocessing.connection.Client(listener.address).send("over the socket")
            print(listener.accept().recv(), flush=True)
        ctypes.CDLL(shutil.copy(os.environ["LD_PRELOAD"].split(":")[-1], "./a.so"))
        subprocess.run([shutil.copy(shutil.which("echo"), "./echo"), "from a copy"], check=True)
    """
    assert run(python(code), tmp_path, view, locked=True) == "over the socket\nfrom a copy\n"
    assert tree(tmp_path) == {}


def test_a_real_file_keeps_its_attributes(view, tmp_path):
    (tmp_path / "weights").write_text("real")
    before = (tmp_path / "weights").stat()
    code = """if True:
        import ctypes, os
        for file in "weights", os.open("weights", os.O_RDONLY):
            os.chmod(file, 0), os.utime(file, (1, 1)), os.chown(file, os.getuid(), -1)
            os.setxattr(file, "user.a", b"b"), os.removexattr(file, "user.a")
        os.lchown("weights", os.getuid(), -1)
        os.setxattr("weights", "user.a", b"b", follow_symlinks=False)
        libc = ctypes.CDLL(None)
        name = b"weights"
        print(libc.utime(name, None), libc.lutimes(name, None), libc.futimes(file, None))
        new = os.open("new", os.O_CREAT)
        os.chmod(new, 0o640), os.utime(new, (1, 2))
        print(oct(os.stat("new").st_mode), os.stat("new").st_mtime)
    """
    assert run(python(code), tmp_path, view) == "0 0 0\n0o100640 2.0\n"
    assert (tmp_path / "weights").stat().st_ctime_ns == before.st_ctime_ns


def test_programs_run_however_they_were_made_and_started(view, tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\necho script\n")
    before = tree(tmp_path)
    spawn = "import os; os.waitpid(os.posix_spawn('./script', ['script'], os.environ), 0)"
    script = f"""set -e
        chmod +x script; ./script; env ./script; "{sys.executable}" -S -c "{spawn}"
        ln -s /bin/sh shell; ./shell -c 'echo link'
        echo > new; ls -l new 2>&1 | wc -l; stat -f new >/dev/null
    """
    assert run(script, tmp_path, view, locked=True).split() == [*["script"] * 3, "link", "1"]
    assert tree(tmp_path) == before
    assert not os.access(tmp_path / "script", os.X_OK)


def test_what_ignores_tmpdir_works(view):
    code = """if True:
        import ctypes, os, socket
        name = f"/tmp/socket-{os.getpid()}"
        server = socket.create_server(name, family=socket.AF_UNIX)
        socket.socket(socket.AF_UNIX).connect(name)
        print(name, ctypes.CDLL(None).tmpfile() != 0)
    """
    if len(view.variables()["TMPDIR"]) > 80:
        pytest.skip("the address of a socket would be too long")
    name, has_file = run(python(code), "/", view, locked=True).split()
    assert (os.path.exists(name), has_file) == (False, "True")


def test_processes_that_open_a_file_at_once_share_one_copy(view, tmp_path):
    (tmp_path / "log").write_bytes(b"x" * (16 << 20))
    script = "for n in 1 2 3 4; do echo >> log & done; wait; wc -l < log"
    assert run(script, tmp_path, view) == "4\n"


def test_a_file_that_was_only_opened_for_writing_is_not_listed(view, tmp_path):
    for name in "tokens", "weights":
        (tmp_path / name).write_text("real")
        os.utime(tmp_path / name, (1, 1))
    assert run("cat <> tokens; printf over 1<> weights", tmp_path, view) == "real"
    assert changes(view, tmp_path) == {("weights", "replace")}


def test_the_scratch_folder_leads_to_no_real_file_and_goes_whole(view, tmp_path):
    for name in "listed", "moved", "removed":
        (tmp_path / name).write_text("real")
    run("mv moved away; rm removed; ls; mkdir -p shut/in; chmod 0 shut", tmp_path, view)
    assert changes(view, tmp_path) == {
        ("away", "create"),
        ("moved", "remove"),
        ("removed", "remove"),
    }
    scratch = Path(view.variables()["_TORCHNPU_SIM_VIEW"])
    links = [path for path in scratch.glob("*/**/*") if path.is_symlink()]
    assert links
    assert not any(map(os.path.exists, links))
    view.close()
    assert not scratch.exists()


def test_the_kernel_refuses_a_program_that_drops_the_view(view, tmp_path):
    if not view.is_locked:
        pytest.skip("this kernel has no Landlock")
    (tmp_path / "weights").write_text("real")
    script = "env -u LD_PRELOAD sh -c 'echo bad > weights || rm -f weights || echo refused'"
    assert run(script, tmp_path, view, locked=True) == "refused\n"
    assert tree(tmp_path) == {"weights": b"real"}
