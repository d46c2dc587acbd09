"""The list of the real torch_npu's names, from made-up checkouts."""

import textwrap

from tools.upstream.names import real_names, render

FILES = {
    "op_plugin/config/op_plugin_functions.yaml": """
        all_version: [v2.1, v2.13, v2.14]
        custom:
          - {func: npu_new.overload() -> (), op_api: all_version}
          - {func: npu_old() -> (), op_api: v2.1}
    """,
    "op_plugin/python/atb/_atb_ops.py": "API_LIST = ['_npu_atb']; ATB_API_LIST = ['only_atb']",
    "torch_npu/__init__.py": "__all__ = ['Lazy']",
    "torch_npu/_inductor/lowering.py": "def patch():\n    torch_npu.assigned = 1",
    "torch_npu/npu/__init__.py": """
        from typing import Any
        from torch import Stream
        from .listed import *
        from .unlisted import *
        __all__ = ["Stream"]
        if True:
            first, second = 1, 2
        def function():
            local = 1
    """,
    "torch_npu/npu/listed.py": "__all__ = ['shown']; shown = hidden = 1",
    "torch_npu/npu/unlisted.py": 'public = _private = 1; _npu_lib.define("in_python() -> ()")',
    "torch_npu/csrc/aten/npu_native_functions.yaml": "custom: [func: native.Tensor() -> ()]",
    "torch_npu/csrc/custom_dtype/Init.cpp": """
        void init() {
          auto m = parent.def_submodule("_cd", "text");
          py::class_<DType>(m, "DType").def_readonly_static("int4", &x).def("method", &y);
          m.def("cast", [] { return f(")"); }).def("chained", &z);  // m.def("comment", &z);
        }
        static PyMethodDef methods[] = {{"_cd_init", init, METH_NOARGS, nullptr}};
    """,
}


def test_each_way_of_defining_a_name(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
    names = real_names(tmp_path, tmp_path)
    assert names["torch_npu"] >= {"Lazy", "_npu_atb", "assigned", "int4", "npu", "npu_new"}
    assert names["torch_npu"].isdisjoint({"npu_old", "only_atb"})
    assert {
        "torch.cuda: Stream",
        "torch.npu: Stream first function listed public second shown unlisted",
        "torch.ops.npu: in_python native npu_new",
        "torch_npu._C: _cd _cd_init",
        "torch_npu._C._cd: DType cast chained",
        "torch_npu.atb: only_atb",
    } <= set(render(names).splitlines())
