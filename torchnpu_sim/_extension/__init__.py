"""The parts of `torchnpu_sim.extension`. Loading a built package imports only `libraries`."""
