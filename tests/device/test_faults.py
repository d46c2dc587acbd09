"""Host code that dereferences a device address, and the other handlers of SIGSEGV."""

import contextlib
import ctypes
import faulthandler
import mmap
import os
import resource
import signal
import sys
import threading

import pytest
import torch

from support import run_isolated

EXPLANATION = "which is simulated npu memory"
TRACEBACK = "Fatal Python error: Segmentation fault"


def use_device():
    global tensor
    tensor = torch.ones(4, device="npu:1")


def use_a_new_segment():
    global tensor
    tensor = torch.empty(1 << 24, device="npu")


def enable():
    faulthandler.enable(2)


def disable():
    faulthandler.disable()


def catch():
    signal.signal(signal.SIGSEGV, lambda *_: os.write(2, b"caught\n"))


def ignore():
    signal.signal(signal.SIGSEGV, signal.SIG_IGN)


def read():
    os.write(2, f"address {tensor[2:].data_ptr():#x}\n".encode())
    ctypes.string_at(tensor[2:].data_ptr(), 1)


def write_on_a_thread():
    thread = threading.Thread(target=ctypes.memset, args=(tensor.data_ptr(), 0, 1))
    thread.start()
    thread.join()


def read_null():
    ctypes.string_at(8, 1)


def write_a_protected_page():
    page = mmap.mmap(-1, mmap.PAGESIZE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), mmap.PAGESIZE, 0)
    ctypes.memset(address, 0, 1)


def read_a_released_segment():
    global tensor
    address = tensor.data_ptr()
    del tensor
    torch.npu.empty_cache()
    ctypes.string_at(address, 1)


def kill():
    os.kill(os.getpid(), signal.SIGSEGV)


def raise_signal():
    signal.raise_signal(signal.SIGSEGV)


def take_steps(steps):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if os.fork() == 0:
        with contextlib.suppress(Exception):
            signal.alarm(60)  # a handler that loops
            for step in ["disable", *steps.split()]:
                globals()[step]()
            os._exit(0)
        os._exit(1)
    print("status", os.waitstatus_to_exitcode(os.wait()[1]), file=sys.stderr)


def outcome(steps):
    output, _, status = run_isolated(take_steps, steps).rpartition("status")
    return output, int(status)


@pytest.mark.parametrize("access", ["read", "write_on_a_thread"])
@pytest.mark.parametrize(
    ("steps", "tracebacks"),
    [
        ("use_device", 0),
        ("ignore use_device", 0),
        ("enable use_device", 1),
        ("use_device enable", 1),
        ("use_device enable use_a_new_segment", 1),
        ("use_device enable disable", 0),
        ("enable use_device disable use_a_new_segment", 0),
    ],
)
def test_a_dereference_is_explained_once_and_still_kills(steps, tracebacks, access):
    output, status = outcome(f"{steps} {access}")
    assert status == -signal.SIGSEGV
    assert (output.count(EXPLANATION), output.count(TRACEBACK)) == (1, tracebacks)


def test_the_explanation_has_the_address_and_the_remedy():
    output, _ = outcome("use_device read")
    assert f"dereferenced {output.split()[1]}, " in output
    assert ".cpu()" in output


def test_a_disabled_faulthandler_stays_silent():
    output, status = outcome("enable use_device disable read")
    assert (status, TRACEBACK in output) == (-signal.SIGSEGV, False)


@pytest.mark.parametrize(
    "fault",
    ["read_null", "write_a_protected_page", "read_a_released_segment", "kill", "raise_signal"],
)
@pytest.mark.parametrize("steps", ["use_device", "enable use_device", "use_device enable"])
def test_other_faults_kill_without_a_word_of_ours(steps, fault):
    output, status = outcome(f"{steps} {fault}")
    assert status == -signal.SIGSEGV
    assert "torchnpu_sim:" not in output
    assert output.count(TRACEBACK) == steps.count("enable")


@pytest.mark.parametrize(("first", "output"), [("catch", "caught\n" * 2), ("ignore", "")])
def test_a_program_that_survived_the_signal_still_does(first, output):
    assert outcome(f"{first} use_device kill raise_signal") == (output, 0)
