// A copy-on-write view of the file system, for the command of `torchnpu-sim plan`.
//
// Note [Why a view of the files]
// A plan's tensors have no values, so no save of one may reach the user's files. Leaving out the
// serializers is not enough: libraries truncate the target first, rename a temporary file over it,
// or delete older checkpoints afterwards, in Python, in C++ or in a shell. All of that goes through
// the C library, where this preloaded library sends each change to a scratch folder. The program
// sees its own changes, and so goes on as it would. An overlay mount would do the same, but
// containers and many distributions forbid it.
//
// _TORCHNPU_SIM_VIEW names the scratch folder, which torchnpu_sim/_plan/files.py makes and reads:
//   files/    has what was written, at its full path. A link that starts with kStandsFor stands for
//             the real file whose path follows, or else for its namesake. So a renaming or a
//             listing needs no copy.
//   removed/  has such a link for each real path that was removed, under the hash of that path.
//
// This runs inside malloc, signal handlers and children of vfork, so it never allocates or locks.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace torchnpu_sim::preload {

/// Such a link leads nowhere, so nothing that follows it can reach a real file.
inline constexpr std::string_view kStandsFor = "/dev/null/";

/// One that grows too long becomes too long for the kernel as well.
class Path {
 public:
  template <class... Parts>
  explicit Path(const Parts&... parts) {
    cut(0);
    (append(parts), ...);
  }

  void append(std::string_view part) {
    const std::size_t count = part.size() < PATH_MAX - size_ ? part.size() : PATH_MAX - size_;
    std::memmove(text_ + size_, part.data(), count);
    cut(size_ + count);
  }
  void assign(std::string_view text) {
    size_ = 0;
    append(text);
  }
  void cut(std::size_t size) { text_[size_ = size] = '\0'; }
  /// Becomes the target of a link.
  bool read_link(const char* link) {
    const long size = syscall(SYS_readlinkat, AT_FDCWD, link, text_, PATH_MAX);
    cut(size < 0 ? 0 : size);
    return size >= 0;
  }

  const char* c_str() const { return text_; }
  std::string_view view() const { return {text_, size_}; }
  operator std::string_view() const { return view(); }
  std::string_view parent() const { return {text_, size_ == 0 ? 0 : view().rfind('/')}; }

 private:
  char text_[PATH_MAX + 1];
  std::size_t size_;
};

/// Where a path leads.
struct Entry {
  enum class Layer : char {
    Real,   // the user's, which must not change
    Copy,   // in the scratch folder
    Exempt, // outside the view, such as /proc. Nothing else is known of it
  };

  Path name;     // as the program sees it: absolute, with no link in it, and empty for the root
  Path location; // where it is
  Layer layer = Layer::Real;
  mode_t mode = 0;         // 0 if it does not exist
  bool hides_real = false; // the real path, or a folder above it, has been removed

  bool exists() const { return mode != 0 || layer == Layer::Exempt; }
};

// Those that return an int give 0, or -1 with errno set.
inline int fail(int error) {
  errno = error;
  return -1;
}

/// The type and permissions of what is really at `path`, or 0 with errno set.
inline mode_t mode_at(const char* path) {
  struct stat status{};
  const long result = syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
  return result == 0 ? status.st_mode : 0;
}

// view.cpp

/// Empty if there is no view.
std::string_view scratch_folder();
inline Path copy_of(std::string_view name) {
  return Path(scratch_folder(), "/files", name);
}
/// What the program calls the thing at `location`.
std::string_view name_of(std::string_view location);
/// Where an open file, or the current folder, is.
Path location_of(int descriptor);
bool is_in_scratch(int descriptor);
/// Succeeds too if only the last part is missing. `follow` is about a link in that part.
int resolve(int folder, const char* path, bool follow, Entry& entry);
bool is_removed(std::string_view name);
void note_removed(std::string_view name);

// changes.cpp. None of these takes an exempt entry.

/// Makes `entry.location` fit for an `open` with these flags.
int prepare_to_open(Entry& entry, int flags);
/// Makes `entry.location` the place where a missing entry can be created.
int prepare_to_create(Entry& entry);
int remove_file(const Entry& entry);
int remove_folder(const Entry& entry);
int move(const Entry& from, const Entry& to);
int add_link(const Entry& from, Entry& to);

} // namespace torchnpu_sim::preload
