#include "launch/operator_plan.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "device/device.h"

namespace torchnpu_sim {
namespace {

using Kind = OperatorPlan::Argument::Kind;
using HostWait = OperatorPlan::HostWait;
using NamedArgument = std::pair<std::string_view, std::string_view>;

// Besides 0-d tensors, the operands that CUDA too takes from the CPU.
constexpr auto kCpuArguments = std::to_array<NamedArgument>({
    {"aten::_ctc_loss", "input_lengths"},
    {"aten::_ctc_loss", "target_lengths"},
    {"aten::_ctc_loss_backward", "input_lengths"},
    {"aten::_ctc_loss_backward", "target_lengths"},
    {"aten::_foreach_addcdiv", "scalars"},
    {"aten::_foreach_addcdiv_", "scalars"},
    {"aten::_foreach_addcmul", "scalars"},
    {"aten::_foreach_addcmul_", "scalars"},
    {"aten::_fused_adagrad_", "lr"},
    {"aten::_fused_adam_", "lr"},
    {"aten::_fused_adamw_", "lr"},
    {"aten::_fused_sgd_", "lr"},
    {"aten::_index_put_impl_", "indices"},
    {"aten::_nested_from_padded", "cpu_nested_shape_example"},
    {"aten::bernoulli_", "p"},
    {"aten::index", "indices"},
    {"aten::index_put", "indices"},
    {"aten::index_put_", "indices"},
});

// Writes that the schemas leave unmarked.
constexpr auto kHiddenWrites = std::to_array<NamedArgument>({
    {"aten::batch_norm_update_stats", "running_mean"},
    {"aten::batch_norm_update_stats", "running_var"},
    {"aten::native_batch_norm", "running_mean"},
    {"aten::native_batch_norm", "running_var"},
});

// The CPU's kernels keep channels-last strides. A chip's do not, and nor do the fake npu tensors by
// which torch.compile decides where a view will do.
constexpr auto kContiguousResults = std::to_array<std::string_view>({
    "aten::convolution",
    "aten::convolution_backward",
    "aten::pixel_shuffle",
});

bool holds_tensors(const c10::Type& type) {
  const auto inner = type.containedTypes();
  return type.kind() == c10::TypeKind::TensorType ||
         std::ranges::any_of(inner, [](const c10::TypePtr& item) { return holds_tensors(*item); });
}

Kind kind_of(const c10::Argument& argument) {
  c10::TypePtr type = argument.real_type();
  if (holds_tensors(*type)) {
    return Kind::Tensors;
  }
  if (const auto* optional = type->castRaw<c10::OptionalType>()) {
    type = optional->getElementType();
  }
  switch (type->kind()) {
    case c10::TypeKind::DeviceObjType:
      return Kind::Device;
    case c10::TypeKind::ScalarTypeType:
      return Kind::Dtype;
    case c10::TypeKind::GeneratorType:
      return Kind::Generator;
    case c10::TypeKind::MemoryFormatType:
      return Kind::MemoryFormat;
    default:
      return argument.name() == "pin_memory" ? Kind::PinMemory : Kind::Other;
  }
}

HostWait host_wait_of(const c10::OperatorHandle& op) {
  const std::string& name = op.operator_name().name;
  if (name == "aten::index" || name == "aten::index_put" || name == "aten::index_put_" ||
      name == "aten::_index_put_impl_") {
    return HostWait::WithMaskIndex;
  }
  if (name == "aten::repeat_interleave") {
    return op.operator_name().overload_name == "Tensor" ? HostWait::WithoutOutputSize
                                                        : HostWait::Never;
  }
  const bool waits =
      op.hasTag(at::Tag::dynamic_output_shape) || op.hasTag(at::Tag::data_dependent_output);
  return waits ? HostWait::Always : HostWait::Never;
}

} // namespace

OperatorPlan::OperatorPlan(const c10::OperatorHandle& op, OperatorRules::Route route)
    : name(c10::toString(op.operator_name())),
      training_flag(op.schema().argumentIndexWithName("training")),
      return_count(op.schema().returns().size()),
      host_wait(host_wait_of(op)),
      is_foreach(name.starts_with("aten::_foreach_")),
      is_composite(
          route == OperatorRules::Route::Dense &&
          !op.hasKernelForDispatchKey(c10::DispatchKey::CPU)),
      has_contiguous_results(std::ranges::count(kContiguousResults, name) > 0),
      rules(op.operator_name(), route) {
  for (const c10::Argument& argument : op.schema().arguments()) {
    const NamedArgument key(op.operator_name().name, argument.name());
    arguments.push_back({
        .name = argument.name(),
        .kind = kind_of(argument),
        .written = argument.alias_info() != nullptr && argument.alias_info()->isWrite(),
        .written_in_training = std::ranges::count(kHiddenWrites, key) > 0,
        .may_be_on_cpu = std::ranges::count(kCpuArguments, key) > 0,
    });
    is_factory |= arguments.back().kind == Kind::Device && name.starts_with("aten::");
  }
}

OperatorPlan::Call OperatorPlan::inspect(c10::ArrayRef<c10::IValue> values) const {
  Call call;
  std::optional<std::pair<c10::Device, std::size_t>> stranger;
  bool first = true;
  const auto place = [&](c10::Device device, std::size_t argument) {
    if (device.type() == kNPU && !call.device.has_value()) {
      call.device = device;
    } else if (device != call.device && !stranger.has_value()) {
      stranger.emplace(device, argument);
    }
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    const c10::IValue& value = values[i];
    if (argument.kind == Kind::Tensors) {
      for_each_tensor(value, [&](const at::Tensor& tensor) {
        if (tensor.is_privateuseone()) {
          call.operands.add(tensor);
          // Composites are also checked while they are traced, when sizes may be symbolic.
          if (first &&
              (tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides() || tensor.numel() > 0)) {
            call.operands.first_dtype = call.operands.dtypes;
          }
        }
        first = false;
        const bool is_cpu_scalar = tensor.is_cpu() && tensor.dim() == 0 && !argument.written;
        if (!is_cpu_scalar && !(argument.may_be_on_cpu && tensor.is_cpu())) {
          place(tensor.device(), i);
        }
      });
    } else if (argument.kind == Kind::Other || value.isNone()) {
      continue;
    } else if (argument.kind == Kind::Device) {
      const c10::Device device = value.toDevice();
      place(device.type() == kNPU ? npu(index_of(device)) : device, i);
    } else if (argument.kind == Kind::Dtype) {
      call.operands.dtypes |= facts::bit(value.toScalarType());
    } else if (argument.kind == Kind::MemoryFormat) {
      // torch's own code asks for the format that a tensor suggests, where the user named none.
      const bool is_dense =
          values[0].isTensor() && values[0].toTensor().key_set().has(c10::DispatchKey::Dense);
      if (!is_dense || values[0].toTensor().suggest_memory_format() != value.toMemoryFormat()) {
        call.memory_format = value.toMemoryFormat();
      }
    } else if (argument.kind == Kind::PinMemory && is_factory && value.toBool()) {
      place(c10::kCPU, i);
    }
  }
  if (stranger.has_value() && call.device.has_value()) {
    call.mismatch = c10::str(
        "Expected all tensors to be on the same device, but found at least two devices, ",
        *call.device,
        " and ",
        stranger->first,
        "! (when checking argument '",
        arguments[stranger->second].name,
        "' of ",
        name,
        ")");
  }
  return call;
}

bool OperatorPlan::waits_for_results(c10::ArrayRef<c10::IValue> values) const {
  bool waits = host_wait == HostWait::Always;
  if (host_wait == HostWait::WithoutOutputSize) {
    waits = values.back().isNone();
  } else if (host_wait == HostWait::WithMaskIndex) {
    if (values.size() > 2 && values[2].isTensor() && arguments[2].name == "values" &&
        values[2].toTensor().numel() == 1) {
      return false; // putting one value is a masked_fill
    }
    for_each_tensor(values[1], [&](const at::Tensor& index) {
      waits |=
          !index.is_cpu() && (index.scalar_type() == at::kBool || index.scalar_type() == at::kByte);
    });
  }
  return waits;
}

const OperatorPlan& plan_of(const c10::OperatorHandle& op, OperatorRules::Route route) {
  // By schema and not by handle: a library can be unloaded, and its names defined anew.
  using Plans = std::map<std::pair<std::string, OperatorRules::Route>, OperatorPlan>;
  static auto* const plans = new Plans;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return plans->try_emplace({c10::toString(op.schema()), route}, op, route).first->second;
}

} // namespace torchnpu_sim
