// Compiled once, and put before every source outside csrc/driver. Each header here makes all of
// them slower to start, so it holds only what most of them need.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
