from torchnpu_sim._compile import compiler as _compiler

get_compiler = _NpuFxCompiler = _compiler.GraphCompiler
get_npu_backend = _NpuFxCompiler.get_npu_backend
compile_fx = _compiler.compile_fx
