#include "driver/fault_handler.h"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <mutex>
#include <string_view>
#include <utility>

#include "driver/address_range.h"

namespace torchnpu_sim::driver {
namespace {

// Everything in this namespace runs in a signal handler: no locks, no allocation, no stdio.

struct sigaction earlier_action;

bool is_real_fault(const siginfo_t& info) {
  return info.si_code > 0;
}

/// The address that the thread could not access, or 0.
///
/// A handler on top of ours, such as faulthandler's, passes a fault on with raise(), which loses
/// si_addr. The kernel still puts the address of the thread's last fault in the context.
Address faulting_address(const siginfo_t& info, [[maybe_unused]] const ucontext_t& context) {
  if (is_real_fault(info)) {
    return reinterpret_cast<Address>(info.si_addr);
  }
  if (info.si_code == SI_TKILL && info.si_pid == getpid()) {
#if defined(__x86_64__)
    return context.uc_mcontext.gregs[REG_CR2];
#elif defined(__aarch64__)
    return context.uc_mcontext.fault_address;
#endif
  }
  return 0;
}

void print_explanation(Address address) {
  constexpr std::string_view kBefore = "torchnpu_sim: host code dereferenced 0x";
  constexpr std::string_view kAfter =
      ", which is simulated npu memory.\n"
      "As on a chip, the host cannot read or write through an npu tensor's data_ptr(). Copy the\n"
      "tensor with .cpu() first or, in a C++ kernel, use Launch from <torchnpu_sim/launch.h>.\n";
  constexpr std::size_t kDigits = 2 * sizeof(Address);
  std::array<char, kBefore.size() + kDigits + kAfter.size()> text{};
  char* end = std::ranges::copy(kBefore, text.data()).out;
  end = std::to_chars(end, end + kDigits, address, 16).ptr;
  end = std::ranges::copy(kAfter, end).out;
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), end - text.data());
}

void pass_signal_on(int number, siginfo_t* info, void* context) {
  const auto handler = earlier_action.sa_handler;
  if (handler == SIG_DFL || handler == SIG_IGN) {
    if (is_real_fault(*info)) {
      sigaction(
          number, &earlier_action, nullptr); // the instruction faults again, for the core file
    } else if (handler == SIG_DFL) {
      sigaction(number, &earlier_action, nullptr);
      raise(number);
    }
  } else if ((static_cast<unsigned>(earlier_action.sa_flags) & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(number, info, context);
  } else {
    handler(number);
  }
}

void on_segmentation_fault(int number, siginfo_t* info, void* context) {
  static constinit std::atomic_flag explained;
  const int saved_errno = errno;
  const Address address = faulting_address(*info, *static_cast<ucontext_t*>(context));
  if (is_device_address(address) && !explained.test_and_set()) {
    print_explanation(address);
  }
  errno = saved_errno;
  pass_signal_on(number, info, context);
}

} // namespace

void explain_device_faults() {
  static constinit std::mutex mutex;
  static constinit bool installed = false;
  const std::scoped_lock lock(mutex);
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  // A later handler may pass signals on to ours, so going on top of it would make a loop.
  if (std::exchange(installed, true) && action.sa_handler != SIG_DFL) {
    return;
  }
  earlier_action = action; // its mask and flags stay, since its handler runs inside ours
  action.sa_sigaction = &on_segmentation_fault;
  action.sa_flags |= SA_SIGINFO | SA_ONSTACK; // NOLINT(bugprone-signed-bitwise): POSIX's type
  sigaction(SIGSEGV, &action, nullptr);
}

} // namespace torchnpu_sim::driver
