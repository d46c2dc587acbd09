"""`torchnpu-sim run`: the command's environment, exit status and signals."""

import contextlib
import os
import pty
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import torchnpu_sim
from support import ROOT, TIMEOUT, run_isolated, run_python
from support.launcher import CLEAN, SITE, launch, line_of, write_script
from torchnpu_sim._cli import main

LAUNCHER = [sys.executable, "-m", "torchnpu_sim", "run", "--"]


def print_status(*arguments):
    try:
        status = main(["run", *map(str, arguments)])
    except SystemExit as stop:
        status = stop.code
    print("status", status)


def run(*arguments, **env):
    """The launcher's output and status, from a fork and so at little cost."""
    output, _, status = run_isolated(print_status, *arguments, env=CLEAN | env).rpartition("status")
    return output, int(status)


@pytest.mark.parametrize("status", [0, 1, 77])
def test_the_exit_status_is_passed_on(status):
    output, result = run("--", "sh", "-c", f"exit {status}")
    assert result == status
    assert "no process used an npu device" in output


def test_arguments_reach_the_command_untouched():
    arguments = ["--strict", "--", "a b", "", "$HOME", "-h"]
    expected = "".join(f"[{argument}]" for argument in arguments)
    assert expected in run("--", "printf", "[%s]", *arguments)[0]
    assert expected in run("printf", "[%s]", *arguments)[0]


def test_flags_set_their_variables_and_outrank_them(tmp_path):
    flags = ["--chip", "Ascend910A", "--devices=3", "--memory", "1GiB", "--strict", "--sanitize"]
    report = tmp_path / "new" / "report.json"
    output, _ = run(*flags, "--report", report, "--", "env", TORCHNPU_SIM_CHIP="ideal")
    values = ["CHIP=Ascend910A", "DEVICES=3", "MEMORY=1GiB", "STRICT=1", "SANITIZE=1"]
    for value in [*values, f"REPORT={report}"]:
        assert f"TORCHNPU_SIM_{value}" in output.splitlines()
    assert torchnpu_sim.Report.load(report) == torchnpu_sim.Report()


def test_the_stand_in_goes_before_the_users_path():
    lines = run("env", PYTHONPATH="/mine", TORCH_DEVICE_BACKEND_AUTOLOAD="0")[0].splitlines()
    assert f"PYTHONPATH={SITE}:/mine" in lines
    assert "TORCH_DEVICE_BACKEND_AUTOLOAD=1" in lines


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--chip", "Ascend911"], "Ascend910B2"),
        (["--devices", "0"], "from 1 to 16"),
        (["--memory", "lots"], "such as 64MiB"),
        (["--report", "."], "it is a folder"),
        (["--report", "/dev/null/report.json"], "cannot be written"),
        (["--stric"], "unrecognized"),
    ],
)
def test_bad_usage_is_refused_before_the_command_runs(flags, message, tmp_path):
    output, status = run(*flags, "--", "touch", tmp_path / "ran")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert message in output


def test_commands_that_cannot_run(tmp_path):
    assert run("--")[1] == 2
    assert run("--", tmp_path)[1] == 126
    output, status = run("--", "no-such-command")
    assert status == 127
    assert "cannot run 'no-such-command'" in output


def test_a_report_that_cannot_be_written_fails_a_command_that_succeeded(tmp_path):
    output, status = run("--report", tmp_path / "r", "--", "mkdir", tmp_path / "r")
    assert status == 1
    assert "cannot write the report" in output


def test_no_temporary_file_is_left():
    output, _ = run("--", "sh", "-c", "echo $_TORCHNPU_SIM_JOURNALS", _TORCHNPU_SIM_JOURNALS="")
    folder = output.splitlines()[0]
    assert os.path.isabs(folder)
    assert not os.path.exists(folder)


def start(code, **options):
    command = [*LAUNCHER, sys.executable, "-uc", code]
    return subprocess.Popen(command, cwd=ROOT, env=os.environ | CLEAN, **options)


def test_signals_are_passed_on_in_both_directions():
    code = """if True:
        import signal, time
        for number in signal.SIGINT, signal.SIGHUP, signal.SIGUSR1:
            signal.signal(number, lambda received, _: print(received))
        print(input())
        time.sleep(60)
    """
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with start(code, text=True, **pipes) as launcher:
        print("ready", file=launcher.stdin, flush=True)
        assert launcher.stdout.readline() == "ready\n"
        for number in signal.SIGHUP, signal.SIGUSR1, signal.SIGINT:
            if signal.getsignal(number) != signal.SIG_IGN:  # as in a background job
                launcher.send_signal(number)
                assert int(launcher.stdout.readline()) == number
        launcher.terminate()
        assert launcher.wait(TIMEOUT) == -signal.SIGTERM
        assert "torchnpu_sim report" in launcher.stderr.read()


FORWARDED = [
    getattr(signal, f"SIG{name}") for name in ("INT", "QUIT", "HUP", "TERM", "USR1", "USR2")
]


@contextlib.contextmanager
def counting_signals(prelude=""):
    """A launcher that leads a group, and a function that lists what its command has got since."""
    code = f"""if True:
        import os, signal
        {prelude}
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        print(os.getpid())
        while True:
            numbers = [signal.sigwait(signal.valid_signals())]
            while info := signal.sigtimedwait(signal.valid_signals(), 0.4):
                numbers.append(info.si_signo)
            print(*map(int, numbers))
    """

    def stop_ignoring():
        for number in FORWARDED:
            signal.signal(number, signal.SIG_DFL)

    options = {"start_new_session": True, "preexec_fn": stop_ignoring, "stdout": subprocess.PIPE}
    with start(code, **options) as launcher:

        def received():
            assert select.select([launcher.stdout], [], [], 30)[0], "no signal came"
            return sorted(map(int, launcher.stdout.readline().split()))

        try:
            launcher.command = int(launcher.stdout.readline())
            time.sleep(0.5)  # for the launcher to begin its wait
            yield launcher, received
        finally:
            launcher.kill()


def witness_of(launcher):
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    (witness,) = set(map(int, children)) - {launcher.command}
    return witness


def test_each_signal_arrives_once_whether_sent_to_the_group_or_to_the_launcher():
    with counting_signals() as (launcher, received):
        for send in os.killpg, os.kill, os.killpg:
            for number in FORWARDED:
                send(launcher.pid, number)
            assert received() == sorted(FORWARDED)

        os.kill(launcher.pid, signal.SIGTERM)  # as `timeout` does
        os.killpg(launcher.pid, signal.SIGTERM)
        assert received() == [signal.SIGTERM]

        os.killpg(launcher.pid, signal.SIGUSR1)
        os.kill(launcher.pid, signal.SIGUSR2)
        assert received() == [signal.SIGUSR1, signal.SIGUSR2]


def test_no_signal_is_lost_when_the_witness_is_signalled_stopped_or_killed():
    with counting_signals() as (launcher, received):
        witness = witness_of(launcher)
        assert "python" not in Path(f"/proc/{witness}/cmdline").read_text()
        for number in signal.SIGTERM, signal.SIGSTOP, signal.SIGKILL:
            os.kill(witness, number)
            time.sleep(1)
            launcher.terminate()
            assert received() == [signal.SIGTERM]


def test_a_command_that_left_the_group_gets_the_groups_signal():
    with counting_signals("os.setpgid(0, 0)") as (launcher, received):
        os.killpg(launcher.pid, signal.SIGTERM)
        assert received() == [signal.SIGTERM]
        witness = os.pidfd_open(witness_of(launcher))
    assert select.select([witness], [], [], 30)[0], "the witness outlives the launcher"
    os.close(witness)


def test_ctrl_c_reaches_the_command_once_and_sigkill_leaves_no_orphan():
    code = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print(open("/dev/tty").readline(), end="")
        count = 0
        while signal.sigtimedwait([signal.SIGINT], 1 if count else 60):
            count += 1
        print("count", count)
        signal.sigtimedwait([signal.SIGINT], 20)
        print("orphaned")
    """
    keyboard, terminal = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    options = {"start_new_session": True, "preexec_fn": take_terminal, "text": True}
    with start(code, stdin=terminal, stdout=subprocess.PIPE, **options) as launcher:
        os.write(keyboard, b"ready\n")  # only the terminal's foreground group can read it
        assert launcher.stdout.readline() == "ready\n"
        time.sleep(0.5)  # for the launcher to begin its wait
        os.write(keyboard, b"\x03")
        assert launcher.stdout.readline() == "count 1\n"
        launcher.kill()
        assert launcher.stdout.read() == ""
    os.close(keyboard)
    os.close(terminal)


def test_import_torch_alone_brings_the_device_and_the_metadata(tmp_path):
    code = """
        import importlib.metadata, sys, torch
        print(torch.ones(1).npu().device, torch.npu.get_device_name(), torch.npu.device_count())
        assert not {"torch._dynamo", "sympy", "yaml"} & set(sys.modules)
        import torch_npu
        assert importlib.metadata.version("torch_npu") == torch_npu.__version__
    """
    result = launch("--chip", "Ascend910B4", "--devices", "4", code=code, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "npu:0 Ascend910B4 4\n"), result.stderr


@pytest.mark.parametrize("first", ["torch_npu", "torchnpu_sim"])
def test_any_package_may_be_imported_first(first):
    code = f"""
        import {first}, sys, torch
        assert sys.modules["torch_npu"].npu is torch.npu
        print(torch.ones(1, device="npu").device)
    """
    result = run_python(code=code, env={"PYTHONPATH": f"{SITE}:{ROOT}"})
    assert (result.stdout, result.stderr) == ("npu:0\n", "")


def test_outside_the_launcher_nothing_changes_until_the_import():
    code = """
        import importlib.metadata, importlib.util, torch
        assert not hasattr(torch, "npu")
        import torchnpu_sim
        assert hasattr(torch, "npu")
        assert importlib.util.find_spec("torch_npu") is None
        assert not list(importlib.metadata.distributions(name="torch_npu"))
    """
    result = run_python(code=code)
    assert result.returncode == 0, result.stderr


def test_a_real_torch_npu_is_named_and_torch_still_imports(tmp_path):
    (tmp_path / "torch_npu.py").write_text(
        "import torch\ntorch.utils.rename_privateuse1_backend('npu')\nimport torchnpu_sim\n"
    )
    result = run_python(code="import torch", env={"PYTHONPATH": f"{tmp_path}:{SITE}:{ROOT}"})
    assert result.returncode == 0
    assert f"the real torch_npu ({tmp_path}/torch_npu.py)" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "processes"),
    [
        ("pytest -p no:cacheprovider -n 1", 1),
        ("torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {}", 2),
        ("accelerate.commands.launch --num_processes 1", 1),
    ],
)
def test_other_launchers_run_under_it(command, processes, tmp_path):
    code = """
        import torch

        def test_device():
            assert torch.ones(1, device="npu").item() == 1

        if __name__ == "__main__":
            test_device()
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        module = command.format(server.getsockname()[1]).split()
    script = write_script(tmp_path, code)
    listing_waits = "-m", "torchnpu_sim", "run", "--all", "--"
    result = run_python(*listing_waits, sys.executable, "-m", *module, script, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"  {processes}x {script.name}:{line_of(script, 'item')}  " in result.stderr


@pytest.mark.slow
def test_accelerate_launch_trains_on_two_devices_over_hccl(tmp_path):
    code = """
        import accelerate, torch

        accelerator = accelerate.Accelerator()
        assert accelerator.distributed_type == "MULTI_NPU"
        assert torch.distributed.get_backend() == "hccl"
        assert accelerator.device == torch.device("npu", accelerator.process_index)
        model = accelerator.prepare(torch.nn.Linear(1, 1, bias=False))
        x = torch.full((1, 1), 1.0 + accelerator.process_index, device=accelerator.device)
        accelerator.backward(model(x).sum())
        assert model.module.weight.grad.item() == 1.5  # the mean of both ranks' inputs
        accelerator.end_training()
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        where = f"--main_process_ip 127.0.0.1 --main_process_port {server.getsockname()[1]}"
    command = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 {where}".split()
    script = write_script(tmp_path, code)
    launcher = [*LAUNCHER[1:], sys.executable]
    result = run_python(*launcher, *command, script, cwd=tmp_path, env={"GLOO_SOCKET_IFNAME": "lo"})
    assert result.returncode == 0, result.stdout + result.stderr
    assert "2 processes" in result.stderr


@pytest.mark.slow
def test_an_installed_torch_npu_is_named_and_can_be_hidden(tmp_path):
    (tmp_path / "torch_npu.py").write_text(
        "def load():\n import torch\n torch.utils.rename_privateuse1_backend('npu')\n"
    )
    (metadata := tmp_path / "torch_npu-2.9.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: torch_npu\nVersion: 2.9.0\n")
    (metadata / "entry_points.txt").write_text("[torch.backends]\ntorch_npu = torch_npu:load\n")
    code, env = "import torch; torch.ones(1).npu()", {"PYTHONPATH": f"{tmp_path}:{ROOT}"}
    assert "the real torch_npu" in launch(code=code, env=env).stderr
    assert launch(code=code, env=env | {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}).returncode == 0
