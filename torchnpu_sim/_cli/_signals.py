"""Passes the launcher's signals on to the command, unless the command has got them too.

Note [Why a witness]
The command shares the launcher's process group, and so its terminal. A signal to that group reaches
both, and a second copy would cut the command's cleanup short. Nothing in a signal says whether it
went to one process or to many, so a third member of the group, which nobody has reason to signal
alone, is asked whether it got the signal as well.
"""

import contextlib
import os
import select
import signal
import subprocess
import time

_FORWARDED = (
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGHUP,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
# `timeout` signals its child and then the group, and a job scheduler signals each process in turn.
# Copies that come within this time of each other are one signal.
_GRACE_SECONDS = 0.05
# How soon a signal is forgotten that reached the witness and not the launcher.
_IDLE_SECONDS = 0.25

_WITNESS_PROGRAM = """
import os, signal
while os.read(0, 1):
    numbers = [signal.sigwait([number]) for number in signal.sigpending()]
    os.write(1, bytes([0, *numbers]))
"""


class SignalRelay:
    """Catches the forwarded signals from now on. After `close`, they have no effect."""

    def __init__(self) -> None:
        # A signal that is ignored here, as under nohup, stays ignored in the command.
        self._forwarded = {n for n in _FORWARDED if signal.getsignal(n) != signal.SIG_IGN}
        self._inbox, self._wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(self._wakeup)  # gets each signal's number, whichever thread takes it
        for number in (*self._forwarded, signal.SIGCHLD):
            signal.signal(number, lambda *_: None)
        self._witness = _Witness()

    def wait_for(self, child: subprocess.Popen[bytes]) -> int:
        """Relays signals until `child`, which has just been started, ends. Returns its status."""
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [*self._forwarded, signal.SIGCHLD])
        for number in self._received():  # too early for the child, even if sent to the group
            child.send_signal(number)
        held: list[tuple[int, float]] = []  # our signals, and when they came
        witnessed: dict[int, float] = {}  # the same for the witness
        while child.poll() is None:
            select.select([self._inbox], [], [], _GRACE_SECONDS if held else _IDLE_SECONDS)
            now = time.monotonic()
            witnessed = {n: then for n, then in witnessed.items() if now - then < _GRACE_SECONDS}
            witnessed |= dict.fromkeys(self._witness.received(), now)
            held += [(number, now) for number in self._received()]
            if os.getpgid(child.pid) == os.getpgrp():
                shared = witnessed.keys() & {number for number, _ in held}
                held = [(number, then) for number, then in held if number not in shared]
                witnessed = {n: then for n, then in witnessed.items() if n not in shared}
            while held and now - held[0][1] >= _GRACE_SECONDS:
                child.send_signal(held.pop(0)[0])
        return child.returncode

    def close(self) -> None:
        self._witness.close()
        signal.set_wakeup_fd(-1)
        os.close(self._inbox)
        os.close(self._wakeup)

    def _received(self) -> list[int]:
        try:
            return [number for number in os.read(self._inbox, 4096) if number in self._forwarded]
        except BlockingIOError:
            return []


class _Witness:
    """A process of our group that keeps every signal pending until it is asked. It ends with us."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            # Under this name, a `pkill` that is meant for the launcher does not match it.
            ["/proc/self/exe", "-I", "-S", "-c", _WITNESS_PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()),
        )

    def received(self) -> bytes:
        """The numbers of its signals since the last call; empty if somebody has killed it."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._process.send_signal(signal.SIGCONT)  # were it stopped, we would wait for ever
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(b"?")
        return self._process.stdout.read(signal.NSIG)[1:]

    def close(self) -> None:
        with self._process:
            self._process.kill()
