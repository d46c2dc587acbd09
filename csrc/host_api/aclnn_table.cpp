#include <ATen/ops/scalar_tensor.h>
#include <c10/core/DeviceGuard.h>
#include <torchnpu_sim/aclnn.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "device/stream_queue.h"
#include "launch/deferred_call.h"
#include "launch/kept_tensors.h"

namespace torchnpu_sim::detail {
namespace {

struct AclnnEntry {
  std::size_t arity;
  AclnnFunction function;
};

class AclnnTable {
 public:
  /// Never destroyed: an entry may belong to an interpreter that has ended.
  static AclnnTable& get() {
    static auto* const table = new AclnnTable;
    return *table;
  }

  std::shared_ptr<const AclnnEntry> find(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(name);
    return found != entries_.end() ? found->second : nullptr;
  }

  /// Returns the old entry, so that it ends outside the lock: it may need the GIL.
  std::shared_ptr<const AclnnEntry> exchange(std::string_view name, AclnnEntry entry) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(
        entries_[std::string(name)], std::make_shared<const AclnnEntry>(std::move(entry)));
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const AclnnEntry>, std::less<>> entries_;
};

const char* kind_of(const AclnnArgument& argument) {
  static constexpr auto kKinds =
      std::to_array({"None", "Tensor", "Tensor[]", "Scalar", "Scalar[]", "ScalarType", "str"});
  static_assert(kKinds.size() == std::variant_size_v<AclnnArgument>);
  if (const auto* number = std::get_if<at::Scalar>(&argument); number && !number->isComplex()) {
    return number->isBoolean() ? "bool" : number->isFloatingPoint() ? "float" : "int";
  }
  return kKinds[argument.index()];
}

/// Such as "aclnnAdd(Tensor, Tensor, float, Tensor)".
std::string described(const AclnnCall& call) {
  std::vector<const char*> kinds;
  kinds.reserve(call.arguments.size());
  for (const AclnnArgument& argument : call.arguments) {
    kinds.push_back(kind_of(argument));
  }
  return c10::str(call.name, "(", c10::Join(", ", kinds), ")");
}

std::string how_to_add(const AclnnCall& call) {
  std::string inputs;
  for (std::size_t i = 1; i < call.arguments.size(); ++i) {
    inputs += c10::str("arg", i, ", ");
  }
  return c10::str(
      described(call),
      " is not registered, and the simulator has none of CANN's aclnn functions. Give it a formula "
      "over CPU tensors, and name the arguments that it writes:\n\n",
      c10::str("    @torchnpu_sim.register_aclnn(\"", call.name, "\", mutates_args=[\"out\"])\n"),
      c10::str("    def formula(", inputs, "out):\n        out.copy_(...)\n\n"),
      "or a C++ function that launches a kernel, with <torchnpu_sim/aclnn.h>:\n\n",
      c10::str("    TORCHNPU_SIM_REGISTER_ACLNN(", call.name, ", function);"));
}

std::vector<at::Tensor*> tensors_of(AclnnCall& call) {
  std::vector<at::Tensor*> tensors;
  for (AclnnArgument& argument : call.arguments) {
    if (auto* tensor = std::get_if<at::Tensor>(&argument)) {
      tensors.push_back(tensor);
    } else if (auto* list = std::get_if<std::vector<at::Tensor>>(&argument)) {
      for (at::Tensor& item : *list) {
        if (item.defined()) {
          tensors.push_back(&item);
        }
      }
    }
  }
  return tensors;
}

/// Returns the one npu of the call's tensors, to which it moves the 0-d ones of the CPU.
c10::Device gather_on_one_device(AclnnCall& call) {
  const std::vector<at::Tensor*> tensors = tensors_of(call);
  const auto first = std::ranges::find_if(tensors, &at::Tensor::is_privateuseone);
  const c10::Device device = first != tensors.end() ? (*first)->device() : c10::kPrivateUse1;
  for (at::Tensor* tensor : tensors) {
    if (tensor->is_cpu() && tensor->dim() == 0) {
      *tensor = at::scalar_tensor(tensor->item(), tensor->options().device(device));
    } else {
      TORCH_CHECK(
          tensor->device() == device,
          call.name,
          ": expected all tensors on ",
          device,
          ", but got one on ",
          tensor->device());
    }
  }
  return device;
}

/// The table does not know what a function writes, so any tensor may be a result.
void defer(
    driver::Stream stream, const std::shared_ptr<const AclnnEntry>& entry, const AclnnCall& call) {
  auto task = std::make_shared<PlainTask>(call.name, StreamTask::Kind::Kernel);
  AclnnCall later{task->name, call.arguments};
  KeptTensors kept(*task);
  for (at::Tensor* tensor : tensors_of(later)) {
    *tensor = kept.keep(*tensor, "an argument", /*written=*/true);
  }
  task->work = [entry, later = std::move(later)](driver::Stream) {
    const WithoutModes plain;
    entry->function(later);
  };
  submit(stream, std::move(task));
}

} // namespace

void set_aclnn(std::string_view name, std::size_t arity, AclnnFunction function) {
  AclnnTable::get().exchange(name, {arity, std::move(function)});
}

bool has_aclnn(std::string_view name) {
  return AclnnTable::get().find(name) != nullptr;
}

void call_aclnn(AclnnCall call) {
  const std::shared_ptr<const AclnnEntry> entry = AclnnTable::get().find(call.name);
  TORCH_CHECK_NOT_IMPLEMENTED(entry != nullptr, how_to_add(call));
  TORCH_CHECK_TYPE(
      entry->arity == call.arguments.size(),
      described(call),
      " has ",
      call.arguments.size(),
      " arguments, but the registered function takes ",
      entry->arity);
  const c10::DeviceGuard guard(gather_on_one_device(call));
  if (const driver::Stream stream = driver::selection.stream(driver::selection.device);
      defers(stream)) {
    defer(stream, entry, call);
  } else {
    entry->function(call);
  }
}

void refuse_aclnn_argument(const AclnnCall& call, std::size_t index, std::string_view expected) {
  C10_THROW_ERROR(
      TypeError,
      c10::str(
          described(call),
          ": the registered function takes argument ",
          index + 1,
          " as ",
          expected));
}

} // namespace torchnpu_sim::detail
