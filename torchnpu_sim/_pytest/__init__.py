"""What the hooks in _site/_torchnpu_sim_pytest need of the simulator."""
