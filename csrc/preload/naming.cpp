// The C library's functions that add, remove and rename entries, or change their attributes.

#include <cstdio>

#include "preload/replacing.h"

namespace torchnpu_sim::preload {
namespace {

template <class Create>
int create_at(int folder, const char* path, Create create) {
  Entry entry;
  if (find(folder, path, false, entry) != 0 ||
      (!is_outside(entry) && prepare_to_create(entry) != 0)) {
    return -1;
  }
  return create(entry.location.c_str());
}

/// A real file keeps its attributes. They are not worth a copy of it.
template <class Change>
int change_attributes(int folder, const char* path, bool follow, Change change) {
  Entry entry;
  if (find_existing(folder, path, follow, entry) != 0) {
    return -1;
  }
  return entry.layer == Entry::Layer::Real ? 0 : change(entry.location.c_str());
}

} // namespace

REPLACE(int, mkdirat, (int folder, const char* path, mode_t mode)) {
  return create_at(folder, path, [&](const char* location) {
    return call(SYS_mkdirat, folder, location, mode);
  });
}
REPLACE(int, mkdir, (const char* path, mode_t mode)) {
  return replaced_mkdirat(AT_FDCWD, path, mode);
}
REPLACE(int, mkfifo, (const char* path, mode_t mode)) {
  return create_at(AT_FDCWD, path, [&](const char* location) {
    return call(SYS_mknodat, AT_FDCWD, location, mode | S_IFIFO, 0);
  });
}
REPLACE(int, symlinkat, (const char* target, int folder, const char* path)) {
  return create_at(folder, path, [&](const char* location) {
    return call(SYS_symlinkat, target, folder, location);
  });
}
REPLACE(int, symlink, (const char* target, const char* path)) {
  return replaced_symlinkat(target, AT_FDCWD, path);
}

REPLACE(int, linkat, (int from_in, const char* from, int to_in, const char* to, int flags)) {
  Entry source;
  Entry target;
  if (find(from_in, from, (flags & AT_SYMLINK_FOLLOW) != 0, source) != 0 ||
      find(to_in, to, false, target) != 0) {
    return -1;
  }
  if (is_outside(source) != is_outside(target)) {
    return fail(EXDEV);
  }
  return is_outside(source) ? call(SYS_linkat, from_in, from, to_in, to, flags)
                            : add_link(source, target);
}
REPLACE(int, link, (const char* from, const char* to)) {
  return replaced_linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

REPLACE(int, renameat2, (int from_in, const char* from, int to_in, const char* to, int flags)) {
  Entry source;
  Entry target;
  if (find(from_in, from, false, source) != 0 || find(to_in, to, false, target) != 0) {
    return -1;
  }
  if (is_outside(source) && is_outside(target)) {
    return call(SYS_renameat2, from_in, from, to_in, to, flags);
  }
  if (is_outside(source) || is_outside(target)) {
    return fail(EXDEV);
  }
  if (flags != 0 && flags != RENAME_NOREPLACE) {
    return fail(EINVAL); // as a file system that has no such thing
  }
  return flags == RENAME_NOREPLACE && target.exists() ? fail(EEXIST) : move(source, target);
}
REPLACE(int, renameat, (int from_in, const char* from, int to_in, const char* to)) {
  return replaced_renameat2(from_in, from, to_in, to, 0);
}
REPLACE(int, rename, (const char* from, const char* to)) {
  return replaced_renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

REPLACE(int, unlinkat, (int folder, const char* path, int flags)) {
  Entry entry;
  if (find(folder, path, false, entry) != 0) {
    return -1;
  }
  if (is_outside(entry)) {
    return call(SYS_unlinkat, folder, entry.location.c_str(), flags);
  }
  return (flags & AT_REMOVEDIR) != 0 ? remove_folder(entry) : remove_file(entry);
}
REPLACE(int, unlink, (const char* path)) {
  return replaced_unlinkat(AT_FDCWD, path, 0);
}
REPLACE(int, rmdir, (const char* path)) {
  return replaced_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}
REPLACE(int, remove, (const char* path)) {
  const int result = replaced_unlink(path);
  return result != 0 && errno == EISDIR ? replaced_rmdir(path) : result;
}

REPLACE(int, fchmodat, (int folder, const char* path, mode_t mode, int flags)) {
  return change_attributes(folder, path, follows(flags), [&](const char* location) {
    return ORIGINAL(fchmodat)(folder, location, mode, flags);
  });
}
REPLACE(int, chmod, (const char* path, mode_t mode)) {
  return replaced_fchmodat(AT_FDCWD, path, mode, 0);
}
REPLACE(int, fchownat, (int folder, const char* path, uid_t user, gid_t group, int flags)) {
  return change_attributes(folder, path, follows(flags), [&](const char* location) {
    return call(SYS_fchownat, folder, location, user, group, flags);
  });
}
REPLACE(int, chown, (const char* path, uid_t user, gid_t group)) {
  return replaced_fchownat(AT_FDCWD, path, user, group, 0);
}
REPLACE(int, utimensat, (int folder, const char* path, const void* times, int flags)) {
  return change_attributes(folder, path, follows(flags), [&](const char* location) {
    return call(SYS_utimensat, folder, location, times, flags);
  });
}
REPLACE(int, utimes, (const char* path, const void* times)) {
  return change_attributes(AT_FDCWD, path, true, [&](const char* location) {
    return ORIGINAL(utimes)(location, times);
  });
}
REPLACE(int, setxattr, (const char* path, const char* key, const void* value, long size, int how)) {
  return change_attributes(AT_FDCWD, path, true, [&](const char* location) {
    return call(SYS_setxattr, location, key, value, size, how);
  });
}

} // namespace torchnpu_sim::preload
