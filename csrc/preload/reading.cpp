// The C library's functions that take a path and change nothing.

#include <dirent.h>

#include <cstdlib>

#include "preload/replacing.h"

namespace torchnpu_sim::preload {
namespace {

/// Calls `use` with the location of an existing path.
template <class Use>
auto with_location(int folder, const char* path, bool follow, Use use) -> decltype(use(path)) {
  Entry entry;
  if (find_existing(folder, path, follow, entry) != 0) {
    return -1;
  }
  return use(entry.location.c_str());
}

/// As `getcwd` and `realpath` give their results.
char* give(std::string_view text, char* buffer, std::size_t size) {
  if (text.size() >= size && (buffer != nullptr || size != 0)) {
    errno = ERANGE;
    return nullptr;
  }
  if (buffer == nullptr) {
    buffer = static_cast<char*>(std::malloc(size != 0 ? size : text.size() + 1));
  }
  if (buffer != nullptr) {
    std::memcpy(buffer, text.data(), text.size());
    buffer[text.size()] = '\0';
  }
  return buffer;
}

} // namespace

REPLACE(int, fstatat, (int folder, const char* path, void* status, int flags)) {
  return with_location(folder, path, follows(flags), [&](const char* location) {
    return call(SYS_newfstatat, folder, location, status, flags);
  });
}
REPLACE(int, stat, (const char* path, void* status)) {
  return replaced_fstatat(AT_FDCWD, path, status, 0);
}
REPLACE(int, lstat, (const char* path, void* status)) {
  return replaced_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
// What was built against an older C library, as wheels are, calls these three.
REPLACE(int, __fxstatat, (int /*version*/, int folder, const char* path, void* status, int flags)) {
  return replaced_fstatat(folder, path, status, flags);
}
REPLACE(int, __xstat, (int /*version*/, const char* path, void* status)) {
  return replaced_stat(path, status);
}
REPLACE(int, __lxstat, (int /*version*/, const char* path, void* status)) {
  return replaced_lstat(path, status);
}
REPLACE(int, statx, (int folder, const char* path, int flags, unsigned mask, void* status)) {
  return with_location(folder, path, follows(flags), [&](const char* location) {
    return call(SYS_statx, folder, location, flags, mask, status);
  });
}
REPLACE(int, statvfs, (const char* path, void* status)) {
  return with_location(AT_FDCWD, path, true, [&](const char* location) {
    return ORIGINAL(statvfs)(name_of(location) == "/" ? "/" : location, status);
  });
}
REPLACE(int, statfs, (const char* path, void* status)) {
  return with_location(AT_FDCWD, path, true, [&](const char* location) {
    return call(SYS_statfs, name_of(location) == "/" ? "/" : location, status);
  });
}
ALSO(statfs64, statfs);
ALSO(fstatat64, fstatat);
ALSO(stat64, stat);
ALSO(lstat64, lstat);
ALSO(__fxstatat64, __fxstatat);
ALSO(__xstat64, __xstat);
ALSO(__lxstat64, __lxstat);
ALSO(statvfs64, statvfs);

REPLACE(int, faccessat, (int folder, const char* path, int mode, int flags)) {
  return with_location(folder, path, follows(flags), [&](const char* location) {
    return ORIGINAL(faccessat)(folder, location, mode, flags);
  });
}
REPLACE(int, access, (const char* path, int mode)) {
  return with_location(AT_FDCWD, path, true, [&](const char* location) {
    return call(SYS_faccessat, AT_FDCWD, location, mode);
  });
}
ALSO(eaccess, access);
ALSO(euidaccess, access);

REPLACE(long, readlinkat, (int folder, const char* path, char* target, std::size_t size)) {
  return with_location(folder, path, false, [&](const char* location) {
    return syscall(SYS_readlinkat, folder, location, target, size);
  });
}
REPLACE(long, readlink, (const char* path, char* target, std::size_t size)) {
  return replaced_readlinkat(AT_FDCWD, path, target, size);
}
REPLACE(long, listxattr, (const char* path, char* names, std::size_t size)) {
  return with_location(AT_FDCWD, path, true, [&](const char* location) {
    return syscall(SYS_listxattr, location, names, size);
  });
}
REPLACE(long, getxattr, (const char* path, const char* name, void* value, std::size_t size)) {
  return with_location(AT_FDCWD, path, true, [&](const char* location) {
    return syscall(SYS_getxattr, location, name, value, size);
  });
}
REPLACE(long, llistxattr, (const char* path, char* names, std::size_t size)) {
  return with_location(AT_FDCWD, path, false, [&](const char* location) {
    return syscall(SYS_llistxattr, location, names, size);
  });
}
REPLACE(long, lgetxattr, (const char* path, const char* name, void* value, std::size_t size)) {
  return with_location(AT_FDCWD, path, false, [&](const char* location) {
    return syscall(SYS_lgetxattr, location, name, value, size);
  });
}

REPLACE(char*, realpath, (const char* path, char* buffer)) {
  Entry entry;
  if (find_existing(AT_FDCWD, path, true, entry) != 0) {
    return nullptr;
  }
  if (is_outside(entry)) {
    // Before glibc 2.36, the original is an old version that cannot allocate its result.
    char real[PATH_MAX];
    if (ORIGINAL(realpath)(entry.location.c_str(), real) == nullptr) {
      return nullptr;
    }
    entry.name.assign(name_of(real));
  }
  const std::string_view name = entry.name.view().empty() ? "/" : entry.name.view();
  return give(name, buffer, buffer != nullptr ? PATH_MAX : 0);
}
ALSO(__realpath_chk, realpath);

REPLACE(int, chdir, (const char* path)) {
  return with_location(AT_FDCWD, path, true, [](const char* location) {
    // In the real folder, a call that is not replaced can still read the real files.
    const Path real(name_of(location));
    return call(SYS_chdir, S_ISDIR(mode_at(real.c_str())) ? real.c_str() : location);
  });
}
REPLACE(char*, getcwd, (char* buffer, std::size_t size)) {
  const Path location = location_of(AT_FDCWD);
  return location.view().empty() ? nullptr : give(name_of(location), buffer, size);
}

/// A link may stand for anything, so the caller must ask what it is.
REPLACE(dirent64*, readdir, (DIR * folder)) {
  dirent64* row = ORIGINAL(readdir)(folder);
  if (row != nullptr && row->d_type == DT_LNK) {
    row->d_type = DT_UNKNOWN;
  }
  return row;
}
ALSO(readdir64, readdir);

} // namespace torchnpu_sim::preload
