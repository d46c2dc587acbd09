from torchnpu_sim._compile import configs as _configs

CompilerConfig = _configs.GraphConfig
_process_kwargs_options = _configs.apply_options
