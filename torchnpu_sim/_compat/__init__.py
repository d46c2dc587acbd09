"""Every patch of torch, and every private name of torch that the package uses."""
