// The C library's functions that open files, and those that fill them.

#include <dirent.h>
#include <sys/random.h>
#include <sys/uio.h>

#include <cstdarg>
#include <cstdint>
#include <cstdio>

#include "preload/replacing.h"

namespace torchnpu_sim::preload {
namespace {

constexpr std::size_t kSmallestHole = std::size_t{64} << 10U;

int find_to_open(int folder, const char* path, int flags, Entry& entry) {
  const bool is_exclusive = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  if (find(folder, path, (flags & O_NOFOLLOW) == 0 && !is_exclusive, entry) != 0) {
    return -1;
  }
  return is_outside(entry) ? 0 : prepare_to_open(entry, flags);
}

int open_in_view(int folder, const char* path, int flags, mode_t mode) {
  Entry entry;
  return find_to_open(folder, path, flags, entry) != 0
             ? -1
             : call(SYS_openat, folder, entry.location.c_str(), flags, mode);
}

mode_t mode_in(std::va_list rest, int flags) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

int flags_of(const char* mode) {
  const int exclusive = std::strchr(mode, 'x') != nullptr ? O_EXCL : 0;
  if (*mode == 'r') {
    return std::strchr(mode, '+') != nullptr ? O_RDWR : O_RDONLY;
  }
  return O_WRONLY | O_CREAT | exclusive | (*mode == 'w' ? O_TRUNC : 0);
}

/// Calls `create` with random letters in place of the pattern's "XXXXXX", until the name is new.
template <class Create>
int create_unique(char* pattern, int suffix, Create create) {
  constexpr std::string_view kBlank = "XXXXXX";
  const auto start = static_cast<long>(std::strlen(pattern) - kBlank.size()) - suffix;
  if (suffix < 0 || start < 0 || !std::string_view(pattern + start).starts_with(kBlank)) {
    return fail(EINVAL);
  }
  int result = -1;
  do {
    if (getrandom(pattern + start, kBlank.size(), 0) < 0) {
      return -1;
    }
    for (char* letter = pattern + start; letter < pattern + start + kBlank.size(); ++letter) {
      *letter = static_cast<char>('a' + static_cast<unsigned char>(*letter) % 26);
    }
    result = create();
  } while (result < 0 && errno == EEXIST);
  return result;
}

bool is_zero(const char* bytes, std::size_t size) {
  // Untouched pages come far quicker in one call than in a fault each.
  constexpr int kPopulateRead = 22;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(bytes) % getpagesize();
  syscall(SYS_madvise, bytes - offset, size + offset, kPopulateRead);
  return *bytes == 0 && std::memcmp(bytes, bytes + 1, size - 1) == 0;
}

/// Valueless tensors are zeros, and a checkpoint of them should not fill the disk.
bool leave_hole(int file, const void* data, std::size_t size) {
  if (size < kSmallestHole || !is_in_scratch(file) || (fcntl(file, F_GETFL) & O_APPEND) != 0 ||
      !is_zero(static_cast<const char*>(data), size)) {
    return false;
  }
  const off_t start = lseek(file, 0, SEEK_CUR);
  const off_t end = start + static_cast<off_t>(size);
  struct stat status{};
  return start >= 0 && call(SYS_fstat, file, &status) == 0 &&
         (start >= status.st_size ||
          fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, end - start) == 0) &&
         (end <= status.st_size || ftruncate(file, end) == 0) && lseek(file, end, SEEK_SET) == end;
}

} // namespace

REPLACE(int, openat, (int folder, const char* path, int flags, ...)) {
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_in(rest, flags);
  va_end(rest);
  return open_in_view(folder, path, flags, mode);
}
REPLACE(int, open, (const char* path, int flags, ...)) {
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_in(rest, flags);
  va_end(rest);
  return open_in_view(AT_FDCWD, path, flags, mode);
}
REPLACE(int, creat, (const char* path, mode_t mode)) {
  return open_in_view(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
ALSO(openat64, openat);
ALSO(__openat_2, openat);
ALSO(__openat64_2, openat);
ALSO(open64, open);
ALSO(__open_2, open);
ALSO(__open64_2, open);
ALSO(creat64, creat);

REPLACE(FILE*, fopen, (const char* path, const char* mode)) {
  Entry entry;
  return find_to_open(AT_FDCWD, path, flags_of(mode), entry) != 0
             ? nullptr
             : ORIGINAL(fopen)(entry.location.c_str(), mode);
}
REPLACE(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  Entry entry;
  return find_to_open(AT_FDCWD, path, flags_of(mode), entry) != 0
             ? nullptr
             : ORIGINAL(freopen)(path != nullptr ? entry.location.c_str() : path, mode, stream);
}
ALSO(fopen64, fopen);
ALSO(freopen64, freopen);

REPLACE(DIR*, opendir, (const char* path)) {
  const int folder = open_in_view(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
  return folder < 0 ? nullptr : fdopendir(folder);
}

REPLACE(int, truncate, (const char* path, off_t size)) {
  Entry entry;
  return find_to_open(AT_FDCWD, path, O_WRONLY | (size == 0 ? O_TRUNC : 0), entry) != 0
             ? -1
             : call(SYS_truncate, entry.location.c_str(), size);
}
ALSO(truncate64, truncate);

REPLACE(int, mkostemps, (char* pattern, int suffix, int flags)) {
  return create_unique(pattern, suffix, [&] {
    return open_in_view(AT_FDCWD, pattern, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, 0600);
  });
}
REPLACE(int, mkostemp, (char* pattern, int flags)) {
  return replaced_mkostemps(pattern, 0, flags);
}
REPLACE(int, mkstemps, (char* pattern, int suffix)) {
  return replaced_mkostemps(pattern, suffix, 0);
}
REPLACE(int, mkstemp, (char* pattern)) {
  return replaced_mkostemps(pattern, 0, 0);
}
REPLACE(char*, mkdtemp, (char* pattern)) {
  return create_unique(pattern, 0, [&] { return mkdir(pattern, 0700); }) == 0 ? pattern : nullptr;
}
REPLACE(FILE*, tmpfile, ()) {
  char pattern[] = P_tmpdir "/tmpfXXXXXX";
  const int file = replaced_mkstemp(pattern);
  return file >= 0 && unlink(pattern) == 0 ? fdopen(file, "w+") : nullptr;
}
ALSO(tmpfile64, tmpfile);
ALSO(mkostemps64, mkostemps);
ALSO(mkostemp64, mkostemp);
ALSO(mkstemps64, mkstemps);
ALSO(mkstemp64, mkstemp);

REPLACE(long, write, (int file, const void* data, std::size_t size)) {
  return leave_hole(file, data, size) ? static_cast<long>(size)
                                      : syscall(SYS_write, file, data, size);
}
/// A C++ stream writes what it has buffered and a large piece together, and takes a short write.
REPLACE(long, writev, (int file, const iovec* pieces, int count)) {
  if (count == 2 && pieces[1].iov_len >= kSmallestHole && is_in_scratch(file)) {
    const iovec& first = pieces[pieces[0].iov_len == 0 ? 1 : 0];
    return replaced_write(file, first.iov_base, first.iov_len);
  }
  return syscall(SYS_writev, file, pieces, count);
}

} // namespace torchnpu_sim::preload
