from torchnpu_sim._compile import configs as _configs

CompilerConfig = _configs.TorchairConfig
