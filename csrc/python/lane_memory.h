// Device memory as a Triton kernel sees it: each access is a block of lanes with an address each.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "launch/kernel_run.h"

namespace torchnpu_sim::python {

/// It reaches the allocations of the kernel's arguments, so an access that strays into an
/// unrelated tensor is out of bounds too. The lanes of one access may be in several of them.
class LaneMemory {
 public:
  using Addresses = std::span<const driver::Address>;
  using Lanes = std::vector<std::size_t>;

  explicit LaneMemory(KernelRun& run) : run_(&run) {}

  void add_argument(const at::Tensor& tensor);
  /// For a kernel that makes pointers from integers, which may lead to any tensor of its device.
  void reach_every_allocation() { reaches_all_ = true; }

  /// `values` has one item for each address. Returns the lanes that are out of bounds.
  Lanes load(Addresses addresses, std::span<std::byte> values);
  /// Likewise, but writes nothing if there are such lanes.
  Lanes store(Addresses addresses, std::span<const std::byte> values);

  /// Tells the sanitizer of the exact bytes that were used, and throws if that completes a race.
  void report_accesses();
  /// Lets go of the kernel and its memory. Any later access throws.
  void close();

 private:
  /// Disjoint ranges that do not touch: the end of each, by its start.
  using Ranges = std::map<driver::Address, driver::Address>;
  struct Allocation {
    driver::BlockRef block; // so that no other thread frees it
    Ranges read;
    Ranges written;
  };
  /// Lanes with adjacent addresses in one allocation.
  struct Run {
    Allocation* allocation;
    driver::Address address;
    std::size_t offset; // in the values
    std::size_t nbytes;
  };

  Allocation* find(driver::Address address, std::size_t nbytes);
  std::vector<Run> runs_of(Addresses addresses, std::size_t total_bytes, Lanes& strays);
  std::span<std::byte> use(const Run& run, Use use);
  void report(const driver::Block& block, const Ranges& ranges, Use use);

  KernelRun* run_;
  bool reaches_all_ = false;
  std::map<driver::Address, Allocation> allocations_;
};

} // namespace torchnpu_sim::python
