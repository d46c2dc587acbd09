"""`torchnpu-sim plan`: what it does around its command, and within each process of it."""

REQUEST_VARIABLE = "_TORCHNPU_SIM_PLAN_REQUEST"
