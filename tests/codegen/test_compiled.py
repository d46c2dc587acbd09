"""What g++, the linker and torch's dispatcher make of the output."""

import ctypes
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
import torch

import codegen
from codegen.output import cpp_string

TORCH = Path(torch.__file__).parent
COMPILE = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-fPIC", "-isystem", TORCH / "include"]
LINK = ["-shared", f"-L{TORCH / 'lib'}", f"-Wl,-rpath,{TORCH / 'lib'}", "-lc10", "-ltorch_cpu"]


def gxx(folder, *arguments, succeeds=True):
    command = ["g++", *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (result.returncode == 0) == succeeds, result.stderr[:5000]
    return result.stderr


def generate(folder, *funcs):
    entries = "".join(f"  - op_api: all_version\n    func: {func}\n" for func in funcs)
    (folder / "f.yaml").write_text(f"custom:\n{entries}", encoding="utf-8")
    codegen.generate(folder / "f.yaml", folder, aclnn_extension=True)


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    """A folder with `caller.o`, which calls a kernel through the generated header."""
    folder = tmp_path_factory.mktemp("link")
    generate(folder, "answer(int x) -> int")
    (folder / "caller.cpp").write_text(
        '#include "op_plugin/OpApiInterface.h"\nextern "C" int call() { return op_api::answer(0); }'
    )
    gxx(folder, *COMPILE, "-c", "caller.cpp")
    return folder


def link(folder, name, kernel, **expectation):
    (folder / f"{name}.cpp").write_text(f"namespace op_api {{ {kernel} }}")
    return gxx(folder, "-fPIC", "caller.o", f"{name}.cpp", *LINK, "-o", f"{name}.so", **expectation)


@pytest.mark.parametrize("kernel", ["", "long answer(int) { return 1; }"], ids=["none", "wrong"])
def test_a_missing_kernel_fails_the_link_by_name(caller, kernel):
    assert "op_api::answer(long)" in link(caller, "broken", kernel, succeeds=False)


def test_two_libraries_keep_their_own_kernels(caller):
    for value in (1, 2):
        link(caller, f"lib{value}", f"long answer(long) {{ return {value}; }}")
    libraries = [ctypes.CDLL(caller / f"lib{value}.so", ctypes.RTLD_GLOBAL) for value in (1, 2)]
    assert [library.call() for library in libraries] == [1, 2]


def test_a_string_literal_holds_exactly_its_text(tmp_path):
    text = "".join(map(chr, range(128))) + '\x011 ???/ "); */ 算子\u202e\\'
    source = f"#include <cstdio>\nconst char s[] = {cpp_string(text)};\n"
    (tmp_path / "s.cpp").write_text(source + "int main() { fwrite(s, 1, sizeof s - 1, stdout); }")
    gxx(tmp_path, *COMPILE, "s.cpp")
    assert subprocess.check_output([tmp_path / "a.out"]) == text.encode()


def test_awkward_schemas_compile_load_and_dispatch(tmp_path):
    generate(
        tmp_path,
        """echo(str text='a"b\\\\ ??/ */ 算') -> str\n    tags: nondeterministic_seeded""",
        "total(SymInt new, SymInt[] list, SymInt? maybe=None, *, SymInt[]? new_=None) -> int",
        "total.short(int a, int[] b) -> int",
        "odd(Tensor(a!)? x=None, *, int a=1, bool b, bool[2] c=[True,False], SymInt[2] d=1, "
        "float[] e=[0.5], ScalarType f=float, Layout g=strided, int h=Mean, Generator? i=None, "
        "int[2]? j=1, SymInt[2]? k=1, bool[2]? l=None, Scalar? m=2, SymInt[] n=[1,2]) -> ()",
    )
    # Stands in for the launch path, so that this test needs no built extension.
    (tmp_path / "torchnpu_sim").mkdir()
    (tmp_path / "torchnpu_sim" / "registration.h").write_text(
        "namespace torchnpu_sim { auto launched(auto kernel) { return kernel; } }"
    )
    source = """\
        #include "RegisterNPU.cpp"
        #include "CustomRegisterSchema.cpp"
        #include "op_plugin/OpInterface.h"
        namespace op_api {
        c10::string_view echo(c10::string_view) { return "echo"; }
        int64_t total(int64_t, at::IntArrayRef) { return -1; }
        int64_t total(int64_t a, at::IntArrayRef b, std::optional<int64_t> c,
                      at::OptionalIntArrayRef d) {
          return a + b[0] + c.value_or(0) + (d ? d->back() : 0);
        }
        void odd(std::optional<at::Tensor>&, int64_t, bool, std::array<bool, 2>, at::IntArrayRef,
                 at::ArrayRef<double>, at::ScalarType, at::Layout, int64_t,
                 std::optional<at::Generator>, at::OptionalIntArrayRef, at::OptionalIntArrayRef,
                 std::optional<std::array<bool, 2>>, const std::optional<at::Scalar>&,
                 at::IntArrayRef) {}
        }
        """
    (tmp_path / "all.cpp").write_text(dedent(source))
    gxx(tmp_path, *COMPILE, "-I.", "all.cpp", *LINK, "-o", "all.so")
    script = """\
        import torch
        torch.ops.load_library("./all.so")
        echo, total = torch.ops.npu.echo.default, torch.ops.npu.total
        assert echo() == "echo"
        assert echo._schema.arguments[0].default_value == 'a"b\\\\ ??/ */ 算'
        assert torch.Tag.nondeterministic_seeded in echo.tags
        assert total.default(1000, [200], 30, new_=[4, 5]) == 1235
        assert total.default(1000, [200]) == 1200
        assert total.short(1, [2]) == -1
        """
    environment = {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0", "PYTHONUTF8": "1"}
    subprocess.run(
        [sys.executable, "-c", dedent(script)], cwd=tmp_path, env=environment, check=True
    )


@pytest.mark.slow
def test_the_output_for_the_yaml_of_op_plugin_compiles(upstream_data, tmp_path):
    sources = codegen.generate(upstream_data / "op_plugin_functions.yaml", tmp_path)
    include = Path(__file__).parents[2] / "csrc" / "include"
    assert gxx(tmp_path, *COMPILE, "-fsyntax-only", f"-I{include}", *sources) == ""
