from torchnpu_sim._compile import compiler as _compiler

get_compiler = _NpuFxCompiler = _compiler.TorchairCompiler
get_npu_backend = _NpuFxCompiler.get_npu_backend
