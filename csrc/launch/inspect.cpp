#include "device/counted_errors.h"
#include "launch/call.h"

namespace torchnpu_sim {
namespace {

void place(Call& call, c10::Device device, std::size_t argument) {
  if (device.type() == kNPU && !call.device.has_value()) {
    call.device = device;
  } else if (device != call.device && !call.other_device.has_value()) {
    call.other_device = device;
    call.other_argument = argument;
  }
}

/// Composites are also inspected while they are traced, when sizes may be symbolic.
bool may_have_elements(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides() || tensor.numel() > 0;
}

/// torch's own code asks for the format that a tensor suggests, where the user named none.
bool is_suggested(c10::MemoryFormat format, const c10::IValue& first) {
  return first.isTensor() && first.toTensor().key_set().has(c10::DispatchKey::Dense) &&
         first.toTensor().suggest_memory_format() == format;
}

} // namespace

void inspect(Call& call) {
  using Kind = OperatorPlan::Argument::Kind;
  bool is_first = true;
  c10::Device generator = c10::kCPU;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const OperatorPlan::Argument& argument = call.plan.arguments[i];
    const c10::IValue& value = call.arguments[i];
    if (argument.kind == Kind::Tensors) {
      for_each_tensor(value, [&](const at::Tensor& tensor) {
        call.operand_keys = call.operand_keys | tensor.key_set();
        if (tensor.is_privateuseone()) {
          call.operands.add(tensor);
          if (is_first && may_have_elements(tensor)) {
            call.operands.first_dtype = call.operands.dtypes;
          }
        }
        is_first = false;
        TORCH_CHECK(
            !argument.must_be_on_cpu || is_on(c10::kCPU, tensor.device(), call.plan.name),
            c10::str(call.plan.name, ": ", argument.name, " must be on the CPU, but is on "),
            tensor.device());
        const bool stays_on_cpu =
            tensor.is_cpu() && (argument.may_be_on_cpu || argument.must_be_on_cpu ||
                                (tensor.dim() == 0 && !argument.written));
        if (!stays_on_cpu) {
          place(call, tensor.device(), i);
        }
      });
    } else if (argument.kind == Kind::Other || value.isNone()) {
      continue;
    } else if (argument.kind == Kind::Device) {
      const c10::Device device = value.toDevice();
      place(call, device.type() == kNPU ? npu(index_of(device)) : device, i);
    } else if (argument.kind == Kind::Dtype) {
      call.operands.dtypes |= facts::bit(value.toScalarType());
    } else if (argument.kind == Kind::MemoryFormat) {
      if (!is_suggested(value.toMemoryFormat(), call.arguments[0])) {
        call.memory_format = value.toMemoryFormat();
      }
    } else if (argument.kind == Kind::PinMemory && call.plan.is_factory && value.toBool()) {
      place(call, c10::kCPU, i);
    } else if (argument.kind == Kind::Generator && value.toGenerator().defined()) {
      generator = value.toGenerator().device();
    }
  }
  // An npu generator alone sends a call on CPU tensors here.
  TORCH_CHECK(
      call.device.has_value() || !call.plan.is_aten || !call.plan.is_one_kernel() ||
          is_on(c10::kCPU, generator, "generator"),
      "Expected a 'cpu' device type for generator but found 'npu'");
}

} // namespace torchnpu_sim
