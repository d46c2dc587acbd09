#pragma once

#include <array>

#include "launch/tensor_arguments.h"

namespace torchnpu_sim {

/// Boxes arguments without owning their tensors. The dispatcher's boxing adds an owner to each,
/// and for a tensor that only Python owns that takes the GIL, twice.
template <std::size_t N>
class BorrowedArguments {
 public:
  template <class... Values>
  explicit BorrowedArguments(const Values&... values) : values_{borrow(values)...} {}
  BorrowedArguments(const BorrowedArguments&) = delete;
  BorrowedArguments& operator=(const BorrowedArguments&) = delete;
  ~BorrowedArguments() {
    for (c10::IValue& value : values_) {
      if (value.isTensor()) {
        value.toTensor().unsafeReleaseTensorImpl();
      }
    }
  }

  Arguments get() const { return values_; }

 private:
  static c10::IValue borrow(const at::Tensor& tensor) {
    return c10::MaybeOwnedTraits<at::Tensor>::createBorrow(tensor);
  }
  static c10::IValue borrow(const at::Scalar& scalar) { return scalar; }

  std::array<c10::IValue, N> values_;
};

} // namespace torchnpu_sim
