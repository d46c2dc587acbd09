// The rules on private storage formats. yaml/private_formats.yaml has their facts.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

namespace torchnpu_sim {

/// torch.npu.config.allow_internal_format, or else the chip's default.
bool allows_private_formats();
void allow_private_formats(bool allowed);

/// Refuses a call if the chip has no kernel for the formats of its operands.
void check_formats(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments);

/// Gives a parameter's gradient among `results` its private format, where a chip does.
void pass_on_formats(
    const c10::FunctionSchema& schema,
    c10::ArrayRef<c10::IValue> arguments,
    c10::ArrayRef<c10::IValue> results);

} // namespace torchnpu_sim
