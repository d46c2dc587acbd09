// What `kernel<<<blocks, 0, stream>>>(arguments)` is rewritten to. Not for direct use.
#pragma once

#include <ascendc/runtime.h>
#include <torchnpu_sim/global_tensor.h>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace torchnpu_sim::ascendc {

/// What stands between the angle brackets. The second value has no use on a vector core.
struct Placement {
  template <class Unused = std::nullptr_t>
  explicit Placement(
      std::int64_t blocks, Unused /*unused*/ = {}, void* stream = nullptr, Where where = {})
      : blocks(blocks), stream(stream), where(where) {}

  std::int64_t blocks;
  void* stream;
  Where where;
};

/// A kernel with copies of its arguments. It may be run later, and more than once.
class Grid {
 public:
  Grid(const char* name, Placement placement) : name(name), placement(placement) {}
  virtual ~Grid() = default;

  /// Calls `run_cores` while `__gm__` pointers are reached through the running core.
  virtual void with_memory(void (*run_cores)()) const = 0;
  virtual void run_on_core() const = 0;

  const char* name;
  Placement placement;
  std::vector<std::uint64_t> pointers; // among the arguments
};

[[gnu::visibility("default")]] void launch(std::shared_ptr<const Grid> grid);

/// Adds the words of a struct that are device addresses to the grid's pointers.
[[gnu::visibility("default")]] void note_pointers_in(
    Grid& grid, const void* data, std::size_t size);

class CoreMemory final : public GlobalMemory {
 public:
  CoreMemory() : GlobalMemory(Bounds::Allocation) {}

  void reach(const char* name, Where where) override { issue(Pipe::S, name, where); }
  void note_misread_list() override { warn_of_misread_list(); }
  std::span<const std::byte> read(std::uint64_t address, std::size_t nbytes) override {
    return read_scalar(address, nbytes, Cache::Used);
  }
  std::span<std::byte> write(std::uint64_t address, std::size_t nbytes) override {
    return write_scalar(address, nbytes, Cache::Used);
  }
};

template <class Body>
class GridOf final : public Grid {
 public:
  GridOf(const char* name, Placement placement, Body body)
      : Grid(name, placement), body_(std::move(body)) {}

  void with_memory(void (*run_cores)()) const override {
    const CoreMemory memory;
    run_cores();
  }
  void run_on_core() const override { body_(); }

 private:
  Body body_;
};

/// Takes the arguments of a kernel that may be overloaded, or a template.
template <class Kernel>
struct Launcher {
  const char* name;
  Kernel kernel;
  Placement placement;

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    auto body = [kernel = kernel, arguments...] { kernel(arguments...); };
    auto grid = std::make_shared<GridOf<decltype(body)>>(name, placement, std::move(body));
    (note_pointer(*grid, arguments), ...);
    launch(std::move(grid));
  }

 private:
  template <class Argument>
  static void note_pointer([[maybe_unused]] Grid& grid, [[maybe_unused]] const Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      grid.pointers.push_back(reinterpret_cast<std::uintptr_t>(argument));
    } else if constexpr (std::is_class_v<Argument> && alignof(Argument) >= alignof(void*)) {
      note_pointers_in(grid, &argument, sizeof(argument));
    }
  }
};

/// For a kernel whose parameters are known: arguments such as NULL convert as in a call.
template <class Kernel, class Signature>
struct TypedLauncher;
template <class Kernel, class... Parameters>
struct TypedLauncher<Kernel, void (*)(Parameters...)> {
  Launcher<Kernel> untyped;

  void operator()(Parameters... arguments) const { untyped(arguments...); }
  template <class... Fewer>
    requires(sizeof...(Fewer) < sizeof...(Parameters))
  void operator()(Fewer... arguments) const {
    untyped(arguments...);
  }
};

struct SignatureOf {
  template <class... Parameters>
  auto operator()(void (*)(Parameters...)) const -> void (*)(Parameters...);
};

/// `kernel` calls the kernel, and `probe` has the type of its argument applied to the kernel.
template <class Kernel, class Probe>
auto launcher(const char* name, Kernel kernel, Probe /*probe*/, Placement placement) {
  const Launcher<Kernel> untyped{name, kernel, placement};
  if constexpr (std::is_invocable_v<Probe, SignatureOf>) {
    return TypedLauncher<Kernel, std::invoke_result_t<Probe, SignatureOf>>{untyped};
  } else {
    return untyped;
  }
}

} // namespace torchnpu_sim::ascendc
