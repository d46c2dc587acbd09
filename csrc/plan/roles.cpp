#include "plan/roles.h"

#include <algorithm>
#include <unordered_map>

namespace torchnpu_sim::plan {
namespace {

Role read_role(const c10::OperatorHandle& op) {
  const std::string& qualified = op.operator_name().name;
  Role role{.name = qualified.substr(qualified.find("::") + 2)};
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, role.name) != names.end();
  };
  const bool has_two_results = op.schema().returns().size() == 2; // values and indices
  if (is_one_of({"argmax", "argmin", "argsort", "multinomial"}) ||
      (has_two_results &&
       is_one_of({"max", "min", "kthvalue", "median", "mode", "sort", "topk"}))) {
    role.gives = Role::Gives::Positions;
  } else if (is_one_of({"histc"})) {
    role.gives = Role::Gives::Counts;
  } else if (is_one_of({"all", "_is_all_true", "isfinite"})) {
    role.gives = Role::Gives::True;
  }
  role.initialises = is_one_of({"fill_", "zero_", "_foreach_zero_", "normal_", "uniform_"}) ||
                     is_one_of({"random_", "bernoulli_", "exponential_"});
  role.copies = is_one_of({"copy_", "_foreach_copy_"});
  role.has_lax_meta =
      is_one_of({"mm", "addmm", "convolution", "native_layer_norm", "fill_", "masked_fill_"}) ||
      is_one_of({"masked_fill", "index_put_", "_index_put_impl_", "index_add_", "index_add"});
  role.reads_values =
      op.hasTag(at::Tag::dynamic_output_shape) || op.hasTag(at::Tag::data_dependent_output);
  return role;
}

} // namespace

const Role& role_of(const Call& call) {
  thread_local std::unordered_map<const OperatorPlan*, Role> roles;
  const auto known = roles.find(&call.plan);
  return (known != roles.end() ? known : roles.emplace(&call.plan, read_role(call.op)).first)
      ->second;
}

const c10::IValue* argument_named(const Call& call, std::string_view name) {
  const auto& arguments = call.plan.arguments;
  const auto found = std::ranges::find(arguments, name, &OperatorPlan::Argument::name);
  return found != arguments.end() ? &call.arguments[found - arguments.begin()] : nullptr;
}

} // namespace torchnpu_sim::plan
