// The API of a hand-written kernel: check the arguments, allocate the outputs, then launch.
//
//   at::Tensor out = torchnpu_sim::empty(self.sizes(), self.options());
//   torchnpu_sim::Launch launch("aclnnTwice", self.device());
//   const std::span<const float> from = launch.read<float>(self);
//   const std::span<float> to = launch.write<float>(out);
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <c10/macros/Export.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace torchnpu_sim {

/// An uninitialised contiguous tensor on the npu that `options` names.
/// Throws c10::OutOfMemoryError if it does not fit.
C10_EXPORT at::Tensor empty(at::IntArrayRef sizes, const at::TensorOptions& options);

/// One run of a kernel, from construction to destruction, on the device's current stream.
///
/// A tensor's data_ptr() is a device address and faults when it is dereferenced; these members are
/// the way to its contents. Each checks bounds, and tells the sanitizer what is read and written.
/// Call them on the constructing thread. What they return may go to other threads, and is valid
/// until the Launch ends.
class C10_EXPORT Launch {
 public:
  /// The profiler and the sanitizer show the kernel as `name`.
  Launch(std::string_view name, c10::Device device);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  /// The memory from a dense tensor's first element to its last, to be indexed with its strides.
  /// T is the tensor's element type, or std::byte for any.
  template <class T = std::byte>
  std::span<const T> read(const at::Tensor& tensor) {
    return cast<const T>(bytes_of(tensor, dtype_of<T>(), Access::Read));
  }
  template <class T = std::byte>
  std::span<T> write(const at::Tensor& tensor) {
    return cast<T>(bytes_of(tensor, dtype_of<T>(), Access::Write));
  }

  /// As `write`, for a kernel that changes only some boxes of the tensor and names each with
  /// `will_write`, so that other streams may work on the rest.
  template <class T = std::byte>
  std::span<T> write_in_parts(const at::Tensor& tensor) {
    return cast<T>(bytes_of(tensor, dtype_of<T>(), Access::Parts));
  }
  void will_write(const at::Tensor& tensor, at::IntArrayRef offsets, at::IntArrayRef sizes);

  /// The bytes at a device address, which must lie in one live allocation of this device.
  std::span<const std::byte> read(std::uint64_t address, std::size_t nbytes);
  std::span<std::byte> write(std::uint64_t address, std::size_t nbytes);

  /// A CPU tensor over the same memory, for computing with ATen. It must not be resized.
  at::Tensor input(const at::Tensor& tensor);
  at::Tensor output(const at::Tensor& tensor);
  /// Turns a CPU result into a device tensor; std::move it in to save a copy. The host has paid for
  /// it by then, so prefer `empty` and `output` for a result that may not fit.
  at::Tensor adopt(at::Tensor result);

  /// A CPU generator that draws from `source`, or from the device's default generator.
  at::Generator generator(const std::optional<at::Generator>& source = std::nullopt);

 private:
  enum class Access : std::uint8_t { Read, Write, Parts };
  struct State;

  template <class T>
  static std::optional<at::ScalarType> dtype_of() {
    if constexpr (std::is_same_v<T, std::byte>) {
      return std::nullopt;
    } else {
      return c10::CppTypeToScalarType<T>::value;
    }
  }
  template <class T>
  static std::span<T> cast(std::span<std::byte> bytes) {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  std::span<std::byte> bytes_of(
      const at::Tensor& tensor, std::optional<at::ScalarType> dtype, Access access);

  std::unique_ptr<State> state_;
};

} // namespace torchnpu_sim
