// Values for the small results of skipped kernels, and the lines that read them.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "driver/findings.h"
#include "launch/call.h"

namespace torchnpu_sim::plan {

/// Stands in for a write of every element of a device or host tensor. A small one gets plausible
/// values and is guessed; a large one is hollow.
void make_up(const at::Tensor& tensor);
/// The same for what a skipped call returns or overwrites under that name in its schema.
void make_up_result(const Call& call, std::string_view name, const at::Tensor& result);

struct GuessRead {
  std::string op;
  bool decides_shape; // and not only a value that the host gets
  driver::Origin origin;

  auto operator<=>(const GuessRead&) const = default;
};

/// Notes that the calling line depends on made-up values. May take the interpreter's lock.
void record_guess_read(std::string_view op, bool decides_shape = false);
std::vector<std::pair<GuessRead, std::int64_t>> guess_reads();

} // namespace torchnpu_sim::plan
