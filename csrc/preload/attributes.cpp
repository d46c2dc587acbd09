// The C library's functions that change a file's attributes, which Landlock does not guard.
// A real file keeps its own, and the call succeeds: they are not worth a copy of it.

#include "preload/replacing.h"

namespace torchnpu_sim::preload {
namespace {

template <class Change>
int change_attributes(int file, Change change) {
  return scratch_folder().empty() || is_in_scratch(file) || file < 0 ? change() : 0;
}

template <class Change>
int change_attributes(int folder, const char* path, bool follow, Change change) {
  if (path != nullptr && *path == '\0' && folder != AT_FDCWD) { // for AT_EMPTY_PATH
    return change_attributes(folder, [&] { return change(path); });
  }
  Entry entry;
  if (find_existing(folder, path, follow, entry) != 0) {
    return -1;
  }
  return entry.layer == Entry::Layer::Real ? 0 : change(entry.location.c_str());
}

/// After `chmod +x`, a real script must run, so it gets a copy after all.
void copy_if_script(int folder, const char* path) {
  Entry entry;
  if (find_existing(folder, path, true, entry) != 0 || entry.layer != Entry::Layer::Real ||
      !S_ISREG(entry.mode) || (entry.mode & S_IXUSR) != 0) {
    return;
  }
  char start[3] = "";
  const int file = call(SYS_openat, AT_FDCWD, entry.location.c_str(), O_RDONLY | O_CLOEXEC);
  syscall(SYS_read, file, start, sizeof start - 1);
  close(file);
  if (std::string_view(start) == "#!") {
    prepare_to_open(entry, O_WRONLY);
  }
}

} // namespace

REPLACE(int, fchmodat, (int folder, const char* path, mode_t mode, int flags)) {
  if ((mode & S_IXUSR) != 0) {
    copy_if_script(folder, path);
  }
  return change_attributes(folder, path, follows(flags), [&](const char* location) {
    return ORIGINAL(fchmodat)(folder, location, mode, flags);
  });
}
REPLACE(int, chmod, (const char* path, mode_t mode)) {
  return replaced_fchmodat(AT_FDCWD, path, mode, 0);
}
REPLACE(int, lchmod, (const char* path, mode_t mode)) {
  return replaced_fchmodat(AT_FDCWD, path, mode, AT_SYMLINK_NOFOLLOW);
}
REPLACE(int, fchmod, (int file, mode_t mode)) {
  return change_attributes(file, [&] { return call(SYS_fchmod, file, mode); });
}

REPLACE(int, fchownat, (int folder, const char* path, uid_t user, gid_t group, int flags)) {
  return change_attributes(folder, path, follows(flags), [&](const char* location) {
    return call(SYS_fchownat, folder, location, user, group, flags);
  });
}
REPLACE(int, chown, (const char* path, uid_t user, gid_t group)) {
  return replaced_fchownat(AT_FDCWD, path, user, group, 0);
}
REPLACE(int, lchown, (const char* path, uid_t user, gid_t group)) {
  return replaced_fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}
REPLACE(int, fchown, (int file, uid_t user, gid_t group)) {
  return change_attributes(file, [&] { return call(SYS_fchown, file, user, group); });
}

REPLACE(int, utimensat, (int folder, const char* path, const void* times, int flags)) {
  return change_attributes(folder, path, follows(flags), [&](const char* location) {
    return call(SYS_utimensat, folder, location, times, flags);
  });
}
REPLACE(int, utime, (const char* path, const void* times)) {
  return change_attributes(
      AT_FDCWD, path, true, [&](const char* location) { return ORIGINAL(utime)(location, times); });
}
REPLACE(int, utimes, (const char* path, const void* times)) {
  return change_attributes(AT_FDCWD, path, true, [&](const char* location) {
    return ORIGINAL(utimes)(location, times);
  });
}
REPLACE(int, lutimes, (const char* path, const void* times)) {
  return change_attributes(AT_FDCWD, path, false, [&](const char* location) {
    return ORIGINAL(lutimes)(location, times);
  });
}
REPLACE(int, futimens, (int file, const void* times)) {
  return change_attributes(file, [&] { return ORIGINAL(futimens)(file, times); });
}
REPLACE(int, futimes, (int file, const void* times)) {
  return change_attributes(file, [&] { return ORIGINAL(futimes)(file, times); });
}

REPLACE(int, setxattr, (const char* path, const char* key, const void* value, long size, int how)) {
  return change_attributes(AT_FDCWD, path, true, [&](const char* location) {
    return call(SYS_setxattr, location, key, value, size, how);
  });
}
REPLACE(int, lsetxattr, (const char* path, const char* key, const void* data, long size, int how)) {
  return change_attributes(AT_FDCWD, path, false, [&](const char* location) {
    return call(SYS_lsetxattr, location, key, data, size, how);
  });
}
REPLACE(int, fsetxattr, (int file, const char* key, const void* value, long size, int how)) {
  return change_attributes(file, [&] { return call(SYS_fsetxattr, file, key, value, size, how); });
}
REPLACE(int, removexattr, (const char* path, const char* key)) {
  return change_attributes(AT_FDCWD, path, true, [&](const char* location) {
    return call(SYS_removexattr, location, key);
  });
}
REPLACE(int, lremovexattr, (const char* path, const char* key)) {
  return change_attributes(AT_FDCWD, path, false, [&](const char* location) {
    return call(SYS_lremovexattr, location, key);
  });
}
REPLACE(int, fremovexattr, (int file, const char* key)) {
  return change_attributes(file, [&] { return call(SYS_fremovexattr, file, key); });
}

} // namespace torchnpu_sim::preload
