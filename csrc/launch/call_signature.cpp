#include "launch/call_signature.h"

#include <c10/core/DefaultDtype.h>

#include <algorithm>

#include "rules/chip_rules.h"

namespace torchnpu_sim {
namespace {

class Signature {
 public:
  explicit Signature(bool with_floats) : with_floats_(with_floats) {}

  template <class... Values>
  void add(Values... values) {
    (bytes_.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  }

  bool add_argument(const c10::IValue& value) {
    if (value.isTensor()) {
      return add_tensor(value.toTensor());
    }
    if (value.isList()) {
      add('[', value.toListRef().size());
      return std::ranges::all_of(
          value.toListRef(), [&](const c10::IValue& item) { return add_argument(item); });
    }
    if (value.isInt()) {
      add('i', value.toInt());
    } else if (value.isBool()) {
      add('b', value.toBool());
    } else if (value.isDouble()) {
      add('d', with_floats_ ? value.toDouble() : 0);
    } else if (value.isComplexDouble()) {
      add('c', value.toComplexDouble());
    } else if (value.isString()) {
      add('s', value.toStringView().size());
      bytes_ += value.toStringView();
    } else if (value.isNone() || value.isDevice() || value.isGenerator()) {
      add('-');
    } else {
      return false;
    }
    return true;
  }

  std::string take() { return std::move(bytes_); }

 private:
  bool add_tensor(const at::Tensor& tensor) {
    if (!tensor.defined()) {
      add('-');
      return true;
    }
    if (!tensor.key_set().has(c10::DispatchKey::Dense)) {
      return false;
    }
    const bool is_number = tensor.unsafeGetTensorImpl()->is_wrapped_number();
    add('t', tensor.scalar_type(), tensor.is_cpu(), is_number, tensor.dim());
    for (std::int64_t axis = 0; axis < tensor.dim(); ++axis) {
      add(tensor.sizes()[axis], tensor.strides()[axis]);
    }
    return true;
  }

  bool with_floats_;
  std::string bytes_;
};

} // namespace

std::optional<std::string> signature_of(const Call& call) {
  // An optimizer's step size is new in each step, and decides no shape.
  Signature signature(!call.plan.is_foreach && !call.op.hasTag(at::Tag::pointwise));
  signature.add(reinterpret_cast<std::uintptr_t>(&call.plan));
  signature.add(reinterpret_cast<std::uintptr_t>(&call.kernel));
  signature.add(c10::get_default_dtype_as_scalartype(), call.device.has_value());
  if (call.device.has_value() && follows_a_real_chip()) {
    signature.add(reinterpret_cast<std::uintptr_t>(&chip_family()), compatible_impl());
  }
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    if (call.plan.arguments[i].must_be_on_cpu || !signature.add_argument(call.arguments[i])) {
      return std::nullopt;
    }
  }
  return signature.take();
}

} // namespace torchnpu_sim
