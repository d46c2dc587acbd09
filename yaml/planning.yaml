# What `torchnpu-sim plan` assumes of a card's memory outside torch's allocator, in MiB. It is read
# at run time. The figures are from public logs and manuals of Atlas A2, and serve for every chip.
# The driver's share is already left out of chips.yaml.

# What a process takes by using a device. vllm-ascend's logs show 0.38 to 0.41 GiB.
context: 420

# A communicator takes twice its buffer's size. These are the defaults of HCCL_BUFFSIZE in CANN's
# guide to HCCL, and of P2P_HCCL_BUFFSIZE in torch_npu's documents.
hccl_buffer: 200
hccl_peer_buffer: 20

# A job with less than this to spare is marginal. It covers what is not modelled, above all the
# kernels' workspaces. In ten published out-of-memory errors, the memory that was neither reserved
# nor free came to 0.36 to 0.89 GiB in seven, and to 2.1 to 2.9 GiB in three jobs on several cards.
margin: 1024
margin_with_hccl: 3072
