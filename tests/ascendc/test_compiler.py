"""The `bisheng` stand-in, CMake's ASC language, and programs that have no torch."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import run_python
from support.ascendc import bisheng
from support.launcher import line_of
from torchnpu_sim._machine.launch_syntax import rewrite

PROGRAM = Path(__file__).with_name("program.asc")


def run(*command, **env):
    return subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Built as CANN's samples are, with a space in the folder's name."""
    folder = tmp_path_factory.mktemp("a program")
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        "find_package(ASC REQUIRED)\n"
        "project(program LANGUAGES ASC)\n"
        f'add_executable(program "{PROGRAM}")\n'
        "target_compile_definitions(program PRIVATE BASE=5000)\n"
        "target_compile_options(program PRIVATE -O0 --npu-arch=${CMAKE_ASC_ARCHITECTURES})\n"
        "target_link_libraries(program PRIVATE tiling_api platform m)\n"
    )
    script = '"$0" -m cmake -S . -B build && "$0" -m cmake --build build'
    command = ["-m", "torchnpu_sim", "run", "--", "sh", "-c", script, sys.executable]
    result = run_python(*command, cwd=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    return folder / "build" / "program"


def test_a_program_runs_without_torch_and_ends_at_a_mistake(program):
    result = run(program)
    assert (result.returncode, result.stdout, result.stderr) == (0, "5111 5101 1\n", "")
    assert "libtorch.so" not in run("ldd", program).stdout
    assert "libc10" not in run("ldd", program).stdout

    result = run(program, "1")
    line = line_of(PROGRAM, "the line of the mistake")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"Kernel kernels::add<int32_t, 1>: on core 0, Adds at {PROGRAM}:{line} " in result.stderr

    report = run_python("-m", "torchnpu_sim", "run", "--", program, "1").stderr
    assert "Errors in custom kernels: 1" in report

    result = run(program, TORCHNPU_SIM_DEVICES="1")
    assert result.returncode == 2
    assert result.stdout.startswith("failed: aclrtSetDevice: ")


LEFT_OUT = {
    "__global__ __cube__ void a() {}": "not the cube core",
    "__global__ __mix__(1, 2) void b() {}": "not the cube core",
    "void c() { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); }": "not the cube core",
    "void d() { AscendC::Mmad(); }": "not the cube core",
    '#include "lib/matmul_intf.h"': "needs the cube core",
    '#include "simt_api/asc_simt.h"': "none of Ascend950's forms",
    "__simd_vf__ void e() {}": "not Ascend950's",
    "using namespace AscendC::MicroAPI;": "not Ascend950's",
    "void f(GM_ADDR tiling) { GET_TILING_DATA(data, tiling); }": "no packaged operators",
    '#include "register/op_def_registry.h"': "no packaged operators",
}


@pytest.mark.parametrize("line", LEFT_OUT)
def test_what_is_left_out_says_so(line, tmp_path):
    (tmp_path / "k.asc").write_text(f'#include "kernel_operator.h"\n{line}\n')
    result = bisheng("-fsyntax-only", "k.asc", cwd=tmp_path)
    assert result.returncode == 1
    assert "k.asc:2:" in result.stderr
    assert LEFT_OUT[line] in result.stderr


def test_errors_point_at_the_users_lines(tmp_path):
    (tmp_path / "k.cpp").write_text(
        '#include "kernel_operator.h"\n'
        "__global__ void k(int) {}\n"
        "void f() { k<<<1,\n"
        "  0, nullptr>>>(\n"
        "  1); }\n"
        "void g(AscendC::LocalTensor<bfloat16_t> t) { AscendC::Add(t, t, t, 16); }\n"
        "void h() { AscendC::NoSuchName(); }\n"
        "AscendC::TQue<AscendC::TPosition::A1, 1> queue;\n"
    )
    errors = bisheng("-std=c++17", "-c", "-x", "asc", "k.cpp", cwd=tmp_path).stderr
    assert [line for line in range(2, 9) if f"k.cpp:{line}:" in errors] == [6, 7, 8]
    assert "Add takes" in errors
    assert "not the cube core" in errors
    assert "docs/guide/ascendc.md" in errors
    assert not list(tmp_path.glob("*.o"))


def test_a_file_as_windows_saves_it(tmp_path):
    folder = tmp_path / "算子 1"
    folder.mkdir()
    text = '#include "kernel_operator.h"\n// 核\n__global__ void k() {}\nvoid f() { k<<<1>>>(); }'
    for index, encoding in enumerate(["utf-8-sig", "gbk"]):
        (folder / f"{index}.asc").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    result = bisheng("-fsyntax-only", *sorted(folder.iterdir()))
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--npu-arch=dav-3510", "k.asc"], "only the vector core of Atlas A2 and A3"),
        (["missing.asc"], "missing.asc: No such file"),
        (["k.asc", "-o"], "-o needs a value"),
    ],
)
def test_bad_commands(arguments, message, tmp_path):
    result = bisheng(*arguments, cwd=tmp_path)
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("before", "kernel"),
    [
        ("", "k"),
        ("if (ready) ", "::outer::k"),
        ("else ", "k<std::pair<int, int>, (1 > 0)>"),
        ("return ", "Table<T>::template k<T>"),
        ("{ ", "table[i < 2]"),
        ("x = 1; ", "(*pointer)"),
    ],
)
def test_the_rewriter_finds_the_kernel(before, kernel):
    result = rewrite(f"{before}{kernel}<<<(n >> 1),\n f(0), s>>>(a,\n b);".encode()).decode()
    assert result.startswith(f'{before}::torchnpu_sim::ascendc::launcher("{kernel}", ')
    assert result.endswith("Placement((n >> 1),\n f(0), s))(a,\n b);")
    assert result.count("\n") == 2


@pytest.mark.parametrize(
    "code",
    [
        "friend std::ostream& operator<<<T>(std::ostream&, A<B<C<T>>>(&)[2]);",
        'puts("k<<<1>>>()");',
        'puts(R"x(")" k<<<1>>>())x");',
        "k<<<1;",
        "<<<1>>>();",
    ],
)
def test_the_rewriter_leaves_other_code_alone(code):
    assert rewrite(code.encode()) == code.encode()
