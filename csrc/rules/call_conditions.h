// The functions that a condition in yaml/call_rules.yaml may call.
//
// Conditions come before the operator's own checks, and composites are also judged while they are
// traced. So none of these throws or specialises a size: what is absent, symbolic or out of range
// is NaN as a number, and false as a truth.
#pragma once

#include <ATen/core/ivalue.h>

#include <string_view>

#include "device/stream_queue.h"
#include "rules/chip_rules.h"
#include "rules/format_rules.h"

namespace torchnpu_sim::conditions {

using Value = const c10::IValue&;

// A bare argument is read by one of these, according to its place in the condition.
bool as_flag(Value value);
double as_number(Value value);
std::string_view as_text(Value value);

bool given(Value value);
bool is_whole_number(Value value);
/// The largest element of a list of integers.
double largest(Value list);

bool on_npu(Value tensor);
c10::ScalarType dtype(Value tensor);
/// Of a tensor or a list of them.
facts::DtypeSet dtypes_on_npu(Value tensors);
double rank(Value tensor);
double size(Value tensor, Value dim);
double last_size(Value tensor);
double numel(Value tensor);

/// The dtype in which `cumsum` adds up a tensor.
c10::ScalarType sum_dtype(Value tensor, Value requested);
/// Whether a list of indices has a mask on the device.
bool has_mask(Value indices);
/// Whether a foreach operator takes this list to one kernel, and not to a loop.
bool is_uniform(Value tensors);
/// Whether `isin` has so many test elements that it sorts them.
bool searches_by_sorting(Value elements, Value test_elements);

/// The factors by which a 2-d resize shrinks its input. Sizes are lists, or those of a tensor.
double largest_shrink(Value from, Value to, Value scales_h, Value scales_w);
double smallest_shrink(Value from, Value to, Value scales_h, Value scales_w);

/// Whether the lengths or the batch sizes of packed sequences differ, so that some are padded.
bool is_ragged(Value counts);
/// Whether an LSTM's hidden state is narrower than its cell state.
bool is_projected(Value states);

/// Whether the innermost Python function has this name. It tells a user's call from torch's own.
bool called_by(std::string_view function);
using CallerTest = bool (*)(std::string_view function);
void set_caller_test(CallerTest test);

using torchnpu_sim::allows_private_formats;
using torchnpu_sim::compatible_impl;
using torchnpu_sim::is_capturing;

} // namespace torchnpu_sim::conditions
