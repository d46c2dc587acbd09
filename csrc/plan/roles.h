// What a plan must know about an operator whose arithmetic it skips.
#pragma once

#include "launch/call.h"

namespace torchnpu_sim::plan {

struct Role {
  /// What its results that are not plain numbers mean.
  enum class Gives : std::uint8_t {
    Anything,
    Positions, // along a dimension of its first argument
    Counts,    // of the elements of its first argument
    True,      // in a healthy run
  };

  std::string name; // with neither namespace nor overload
  Gives gives = Gives::Anything;
  bool initialises = false;  // it writes its first argument, from no other tensor
  bool copies = false;       // into its first argument
  bool reads_values = false; // for the host, or for the shape of a result
  bool has_lax_meta = false; // its Meta kernel passes dtypes that the real one refuses

  /// Whether a written argument loses its old values.
  bool overwrites(const Call& call, std::size_t argument) const {
    return (argument == 0 && (initialises || copies)) ||
           call.op.schema().arguments()[argument].is_out();
  }
};

const Role& role_of(const Call& call);

/// Null if the operator has none of that name.
const c10::IValue* argument_named(const Call& call, std::string_view name);

} // namespace torchnpu_sim::plan
