"""The parts of torchnpu_sim.pytest_plugin."""
