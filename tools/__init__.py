"""Tools for those who work on the simulator. They are not installed."""
