"""The same operators as a package: `pip install --no-build-isolation .`, then `import softcap`."""

from setuptools import setup

from torchnpu_sim.extension import BuildExtension, NpuExtension

setup(
    name="softcap",
    version="1.0",
    py_modules=[],
    ext_modules=[NpuExtension("softcap", "ops.yaml", ["softcap.cpp"])],
    cmdclass={"build_ext": BuildExtension},
)
