// Formulas in Python as entries of the aclnn table.

#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/csrc/utils/pybind.h>
#include <torchnpu_sim/aclnn.h>
#include <torchnpu_sim/launch.h>

#include "device/device.h"
#include "plan/contents.h"
#include "plan/guesses.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

/// Turns an argument into what a formula gets: tensors become their CPU aliases.
struct FormulaArgument {
  Launch& launch;
  bool written;

  py::object operator()(std::monostate /*absent*/) const { return py::none(); }
  py::object operator()(const at::Tensor& tensor) const {
    if (!tensor.defined()) {
      return py::none();
    }
    return py::cast(written ? launch.output(tensor) : launch.input(tensor));
  }
  py::object operator()(const at::Scalar& number) const {
    if (number.isComplex()) {
      return py::cast(number.toComplexDouble());
    }
    if (number.isFloatingPoint()) {
      return py::cast(number.toDouble());
    }
    return number.isBoolean() ? py::cast(number.toBool()) : py::cast(number.toLong());
  }
  py::object operator()(at::ScalarType dtype) const { return py::cast(dtype); }
  py::object operator()(const std::string& text) const { return py::str(text); }
  template <class Item>
  py::object operator()(const std::vector<Item>& items) const {
    py::list list;
    for (const Item& item : items) {
      list.append((*this)(item));
    }
    return list;
  }
};

/// In a plan, a formula is skipped as any kernel is. Returns whether it must run.
bool plan_formula(const detail::AclnnCall& call, const std::vector<bool>& written) {
  std::vector<at::Tensor> outputs;
  plan::Content worst = plan::Content::Known;
  for (std::size_t i = 0; i < written.size(); ++i) {
    std::span<const at::Tensor> tensors;
    if (const auto* tensor = std::get_if<at::Tensor>(&call.arguments[i])) {
      tensors = {tensor, 1};
    } else if (const auto* list = std::get_if<std::vector<at::Tensor>>(&call.arguments[i])) {
      tensors = *list;
    }
    for (const at::Tensor& tensor : tensors) {
      worst = std::max(worst, plan::content_of(tensor));
      if (written[i]) {
        outputs.push_back(tensor);
      }
    }
  }
  for (const at::Tensor& output : outputs) {
    worst == plan::Content::Hollow ? plan::make_up(output) : plan::set_content(output, worst);
  }
  return worst != plan::Content::Hollow;
}

void set_aclnn_formula(
    std::string_view name, py::function formula, const std::vector<bool>& written) {
  const auto shared = shared_without_gil(std::move(formula));
  detail::set_aclnn(name, written.size(), [shared, written](const detail::AclnnCall& call) {
    Launch launch(call.name, kNPU);
    if (plan::planning() && !plan_formula(call, written)) {
      return;
    }
    // A formula may use autograd, and its writes are found by the versions of its arguments.
    c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
    keys.excluded_ = keys.excluded_ - c10::autograd_dispatch_keyset_with_ADInplaceOrView;
    const c10::impl::ForceDispatchKeyGuard with_autograd(keys);
    const py::gil_scoped_acquire gil;
    py::list arguments;
    for (std::size_t i = 0; i < written.size(); ++i) {
      arguments.append(std::visit(FormulaArgument{launch, written[i]}, call.arguments[i]));
    }
    (*shared)(*arguments);
  });
}

} // namespace

void bind_aclnn(py::module_& module) {
  module.def("set_aclnn_formula", &set_aclnn_formula);
}

} // namespace torchnpu_sim::python
