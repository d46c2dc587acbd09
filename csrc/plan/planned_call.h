// The two ways through a call of a plan, on a device or on the host: to compute it, or to skip it.
#pragma once

#include <c10/util/FunctionRef.h>

#include "launch/blank_results.h"
#include "plan/contents.h"
#include "plan/roles.h"

namespace torchnpu_sim::plan {

class PlannedCall {
 public:
  using Compute = c10::function_ref<Stack()>;

  explicit PlannedCall(const Call& call);

  /// The worst of what the call reads.
  Content inputs() const { return inputs_; }
  bool has_made_up_integers() const { return has_made_up_integers_; }
  /// Whether it reads hollow memory, or writes a large device tensor.
  bool lacks_memory() const { return inputs_ == Content::Hollow || writes_large_; }
  bool was_skipped() const { return was_skipped_; }

  /// Skips the call if `wants_to_skip` and its results can be predicted. Otherwise it computes,
  /// and skips after all if guessed values make the kernel fail.
  Stack carry_out(bool wants_to_skip, Compute compute);

  /// Allocates the results, taking over those of `allocated` that fit, and makes up their values.
  Stack skip(const Prediction& prediction, std::vector<at::Tensor> allocated = {});
  /// Gives what a computed call has written the content of its inputs.
  void pass_on_content(const Stack& results) const;
  /// Calls `compute`. Unset if that fails in a way that made-up values can explain, and `may_fail`.
  std::optional<Stack> try_computing(Compute compute, c10::function_ref<bool()> may_fail) const;
  /// For a kernel that must run although it would read hollow memory.
  void guess_small_inputs() const;

 private:
  void show_to_the_watchers(const Stack& results) const;
  void record_read(bool results_were_predicted) const;

  const Call& call_;
  const Role& role_;
  Content inputs_ = Content::Known;
  std::optional<Content> selectors_; // the indices and masks among them
  bool has_made_up_integers_ = false;
  bool writes_large_ = false;
  bool was_skipped_ = false;
};

/// Whether a result or a resized operand would be large.
bool has_large_results(const Prediction& prediction);

} // namespace torchnpu_sim::plan
