"""The real module registers Inductor's backend. Here `torch.compile` runs npu graphs without it."""
