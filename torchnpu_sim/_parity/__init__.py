"""The parts of `torchnpu_sim.testing.assert_parity`."""
