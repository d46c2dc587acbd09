// Which memory has values while planning, on the devices and on the host.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "driver/block.h"
#include "driver/contents.h"
#include "driver/planning.h"

namespace torchnpu_sim::plan {

using driver::Content;
using driver::planning;

/// The most bytes of a tensor that has values.
struct Limits {
  std::size_t numbers = std::size_t{256} << 10; // floating point, int8, and masks of attention
  std::size_t indices = std::size_t{16} << 20;  // other integers, and bool
};
Limits& limits();

/// Whether a dense tensor is above its limit. On a device it is then hollow, whatever is written.
bool is_large(const at::Tensor& tensor);

/// The worst of a tensor's bytes. Known unless planning.
Content content_of(const at::Tensor& tensor);
Content content_of(const c10::Storage& storage);
/// Unset if nothing has been written to the block.
std::optional<Content> content_of(driver::Block& block, std::size_t begin, std::size_t nbytes);

/// Says that every element has been written with such content. It writes no bytes.
void set_content(const at::Tensor& tensor, Content content);
void set_content(driver::Block& block, std::size_t begin, std::size_t nbytes, Content content);

/// Whether any memory of this process has been guessed or hollow.
bool has_made_up_values();

} // namespace torchnpu_sim::plan
