// Each change of the view. They write only under the scratch folder.

#include <dirent.h>
#include <sys/sendfile.h>

#include <cstdio>

#include "preload/view.h"

namespace torchnpu_sim::preload {
namespace {

int open_at(const char* location, int flags, mode_t mode = 0) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, location, flags | O_CLOEXEC, mode));
}

int unlink_at(const Path& location, int flags = 0) {
  return static_cast<int>(syscall(SYS_unlinkat, AT_FDCWD, location.c_str(), flags));
}

int rename_at(const Path& from, const Path& to) {
  return static_cast<int>(syscall(SYS_renameat2, AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), 0));
}

/// The program gets the error that it would get without the view.
int check_may_write(const char* real) {
  const bool fails = syscall(SYS_faccessat, AT_FDCWD, real, W_OK) != 0;
  return fails && (errno == EACCES || errno == EPERM || errno == EROFS) ? -1 : 0;
}

/// Puts a link for the real file in the scratch folder, unless something has that name.
int stand_in(std::string_view name, std::string_view real) {
  return static_cast<int>(
      syscall(SYS_symlinkat, Path(kStandsFor, real).c_str(), AT_FDCWD, copy_of(name).c_str()));
}

/// Makes the link for a real file one that can be renamed.
int stand_in_by_path(const Entry& entry) {
  unlink_at(copy_of(entry.name));
  return stand_in(entry.name, entry.location);
}

/// Gives a folder of the view, and those above it, a folder in the scratch folder.
int copy_folder(std::string_view name) {
  Path folder;
  for (std::size_t end = 1; end <= name.size(); ++end) {
    if (end < name.size() && name[end] != '/') {
      continue;
    }
    folder.assign(name);
    folder.cut(end);
    const Path copy = copy_of(folder);
    if (!S_ISDIR(mode_at(copy.c_str()))) {
      unlink_at(copy); // a link that stands for it
      const mode_t mode = mode_at(folder.c_str()) | S_IRWXU;
      if (syscall(SYS_mkdirat, AT_FDCWD, copy.c_str(), mode) != 0 && errno != EEXIST) {
        return -1;
      }
    }
  }
  return 0;
}

int prepare_parent(const Entry& entry) {
  const Path parent(entry.name.parent(), "/");
  return check_may_write(parent.c_str()) != 0 ? -1 : copy_folder(entry.name.parent());
}

/// Calls `visit` with the name in the view of each thing at `location`, which is the folder `name`.
template <class Visit>
void for_each_child(std::string_view name, const Path& location, Visit visit) {
  const int folder = open_at(location.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  alignas(dirent64) char rows[4096];
  for (long size = 0; (size = syscall(SYS_getdents64, folder, rows, sizeof rows)) > 0;) {
    for (long start = 0; start < size;) {
      const auto* row = reinterpret_cast<const dirent64*>(rows + start);
      if (const std::string_view child = row->d_name; child != "." && child != "..") {
        visit(Path(name, "/", child));
      }
      start += row->d_reclen;
    }
  }
  close(folder);
}

/// Makes a listing of the folder's copy show the real files too.
int complete_folder(const Entry& entry) {
  if (copy_folder(entry.name) != 0) {
    return -1;
  }
  if (!entry.hides_real) {
    for_each_child(entry.name, Path(entry.name, "/"), [](const Path& child) {
      if (child.view() != scratch_folder() && !is_removed(child)) {
        stand_in(child, ""); // a short link needs no block of the disk
      }
    });
  }
  return 0;
}

/// After this, the copy of the folder holds all that it shows, whatever its name.
int complete_tree(const Entry& entry) {
  int result = complete_folder(entry);
  for_each_child(entry.name, copy_of(entry.name), [&](const Path& name) {
    Entry child;
    if (result != 0 || resolve(AT_FDCWD, name.c_str(), false, child) != 0) {
      result = -1;
    } else if (S_ISDIR(child.mode)) {
      result = complete_tree(child);
    } else if (child.layer == Entry::Layer::Real) {
      result = stand_in_by_path(child);
    }
  });
  return result;
}

/// With its times, by which the launcher knows a copy that was never written to.
int copy_content(const Entry& entry, int target) {
  const int source = open_at(entry.location.c_str(), O_RDONLY);
  struct stat status{};
  long sent = syscall(SYS_fstat, source, &status);
  while (sent >= 0 && (sent = sendfile(target, source, nullptr, std::size_t{1} << 30U)) > 0) {
  }
  close(source);
  const timespec times[] = {status.st_atim, status.st_mtim};
  syscall(SYS_utimensat, target, nullptr, times, 0);
  return sent < 0 ? -1 : 0;
}

/// A copy that another process has made meanwhile stays, since it may be written to or locked.
int publish(const Path& draft, const Path& copy) {
  const bool is_there =
      syscall(SYS_linkat, AT_FDCWD, draft.c_str(), AT_FDCWD, copy.c_str(), 0) == 0 ||
      S_ISREG(mode_at(copy.c_str()));
  return is_there ? 0 : rename_at(draft, copy); // over a link that stands for the real file
}

/// The copy appears whole, so that no other process sees a part of it.
int copy_file(const Entry& entry, bool with_content) {
  char thread[32];
  std::snprintf(thread, sizeof thread, "/copying-%ld", syscall(SYS_gettid));
  const Path draft(scratch_folder(), thread);
  unlink_at(draft); // a killed process may have left one
  const int target = open_at(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, entry.mode | S_IWUSR);
  if (target < 0) {
    return -1;
  }
  const bool fails = (with_content && copy_content(entry, target) != 0) ||
                     publish(draft, copy_of(entry.name)) != 0;
  const int error = errno;
  close(target);
  unlink_at(draft);
  return fails ? fail(error) : 0;
}

} // namespace

int prepare_to_create(Entry& entry) {
  if (entry.exists()) {
    return fail(EEXIST);
  }
  entry.location.assign(copy_of(entry.name));
  return prepare_parent(entry);
}

int prepare_to_open(Entry& entry, int flags) {
  if (!entry.exists()) {
    return (flags & O_CREAT) != 0 ? prepare_to_create(entry) : fail(ENOENT);
  }
  if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) {
    return fail(EEXIST);
  }
  if ((flags & O_TMPFILE) == O_TMPFILE) {
    entry.location.assign(copy_of(""));
    return 0;
  }
  if (entry.layer == Entry::Layer::Copy) {
    return S_ISDIR(entry.mode) ? complete_folder(entry) : 0;
  }
  if (!S_ISREG(entry.mode) || (flags & (O_WRONLY | O_RDWR | O_TRUNC)) == 0) {
    return 0;
  }
  if (check_may_write(entry.location.c_str()) != 0 || copy_folder(entry.name.parent()) != 0 ||
      copy_file(entry, (flags & O_TRUNC) == 0) != 0) {
    return -1;
  }
  entry.location.assign(copy_of(entry.name));
  return 0;
}

int remove_file(const Entry& entry) {
  if (!entry.exists() || S_ISDIR(entry.mode)) {
    return fail(entry.exists() ? EISDIR : ENOENT);
  }
  if (prepare_parent(entry) != 0) {
    return -1;
  }
  note_removed(entry.name);
  unlink_at(copy_of(entry.name));
  return 0;
}

int remove_folder(const Entry& entry) {
  if (!S_ISDIR(entry.mode)) {
    return fail(entry.exists() ? ENOTDIR : ENOENT);
  }
  if (prepare_parent(entry) != 0 || complete_folder(entry) != 0 ||
      unlink_at(copy_of(entry.name), AT_REMOVEDIR) != 0) {
    return -1;
  }
  note_removed(entry.name);
  return 0;
}

int move(const Entry& from, const Entry& to) {
  if (!from.exists() || from.name.view() == to.name.view()) {
    return from.exists() ? 0 : fail(ENOENT);
  }
  if (to.name.view().starts_with(Path(from.name, "/").view())) {
    return fail(EINVAL);
  }
  if (prepare_parent(from) != 0 || prepare_parent(to) != 0) {
    return -1;
  }
  if (S_ISDIR(from.mode)) {
    if ((to.exists() && remove_folder(to) != 0) || complete_tree(from) != 0) {
      return -1;
    }
  } else if (S_ISDIR(to.mode)) {
    return fail(EISDIR);
  } else if (from.layer == Entry::Layer::Real && stand_in_by_path(from) != 0) {
    return -1;
  }
  if (rename_at(copy_of(from.name), copy_of(to.name)) != 0) {
    return -1;
  }
  note_removed(from.name);
  return 0;
}

int add_link(const Entry& from, Entry& to) {
  if (!from.exists() || S_ISDIR(from.mode)) {
    return fail(from.exists() ? EPERM : ENOENT);
  }
  if (prepare_to_create(to) != 0) {
    return -1;
  }
  if (from.layer == Entry::Layer::Real) { // a hard link would let writes through
    return stand_in(to.name, from.location);
  }
  return static_cast<int>(
      syscall(SYS_linkat, AT_FDCWD, from.location.c_str(), AT_FDCWD, to.location.c_str(), 0));
}

} // namespace torchnpu_sim::preload
