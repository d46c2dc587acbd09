"""torch_npu's backends of torch.compile. They load Dynamo, so they wait for their first use."""
