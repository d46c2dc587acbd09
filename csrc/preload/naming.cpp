// The C library's functions that add, remove and rename entries, and those for named sockets.

#include <sys/socket.h>
#include <sys/un.h>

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

/// Calls `use` with the socket's address in the scratch folder, if it has one there that fits.
template <class Use>
int with_address(const sockaddr_un* address, socklen_t size, bool is_new, Use use) {
  constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
  if (address == nullptr || size <= kStart || size > sizeof *address ||
      address->sun_family != AF_UNIX) {
    return use(address, size);
  }
  const Path path(std::string_view(address->sun_path, size - kStart));
  Entry entry;
  if (find(AT_FDCWD, path.c_str(), !is_new, entry) != 0) {
    return -1;
  }
  if (is_new && !is_outside(entry) && prepare_to_create(entry) != 0) {
    return fail(errno == EEXIST ? EADDRINUSE : errno);
  }
  const std::string_view location = entry.location;
  sockaddr_un moved{AF_UNIX, {}};
  if (name_of(location) == location || location.size() >= sizeof moved.sun_path) {
    return use(address, size);
  }
  std::memcpy(moved.sun_path, location.data(), location.size());
  return use(&moved, sizeof moved);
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

REPLACE(int, bind, (int socket, const sockaddr_un* address, socklen_t size)) {
  return with_address(address, size, true, [&](const sockaddr_un* moved, socklen_t moved_size) {
    return ORIGINAL(bind)(socket, moved, moved_size);
  });
}
REPLACE(int, connect, (int socket, const sockaddr_un* address, socklen_t size)) {
  return with_address(address, size, false, [&](const sockaddr_un* moved, socklen_t moved_size) {
    return ORIGINAL(connect)(socket, moved, moved_size);
  });
}

} // namespace torchnpu_sim::preload
