// How functions of the C library are replaced.
#pragma once

#include <dlfcn.h>

#include "preload/view.h"

/// Defines the symbol `name`. Its C++ name differs, so that no header's declaration is in the way.
#define REPLACE(Result, name, parameters)                                      \
  [[gnu::visibility("default")]] Result replaced_##name parameters asm(#name); \
  Result replaced_##name parameters

/// Gives a replaced function a further name.
#define ALSO(alias, name) asm(".globl " #alias "\n.set " #alias ", " #name)

/// Within a replacement, the function that it replaces.
#define ORIGINAL(name)                                                   \
  ([] {                                                                  \
    static void* original = nullptr;                                     \
    original = original != nullptr ? original : dlsym(RTLD_NEXT, #name); \
    return reinterpret_cast<decltype(&replaced_##name)>(original);       \
  }())

namespace torchnpu_sim::preload {

/// As `resolve`. What is no path, or is given where there is no view, comes out exempt. So pass
/// `folder` on with the location, which is otherwise absolute.
inline int find(int folder, const char* path, bool follow, Entry& entry) {
  if (scratch_folder().empty() || path == nullptr || *path == '\0') {
    entry.layer = Entry::Layer::Exempt;
    entry.location.assign(path != nullptr ? path : "");
    return 0;
  }
  const int outer = errno; // a call that succeeds leaves it alone
  const int result = resolve(folder, path, follow, entry);
  errno = result == 0 ? outer : errno;
  return result;
}

inline int find_existing(int folder, const char* path, bool follow, Entry& entry) {
  if (find(folder, path, follow, entry) != 0) {
    return -1;
  }
  return entry.exists() ? 0 : fail(ENOENT);
}

inline bool is_outside(const Entry& entry) {
  return entry.layer == Entry::Layer::Exempt;
}

inline bool follows(int flags) {
  return (flags & AT_SYMLINK_NOFOLLOW) == 0;
}

/// A system call that gives an int.
template <class... Arguments>
int call(long number, Arguments... arguments) {
  return static_cast<int>(syscall(number, arguments...));
}

} // namespace torchnpu_sim::preload
