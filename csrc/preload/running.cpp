// The C library's functions that start programs and load libraries.

#include "preload/replacing.h"

namespace torchnpu_sim::preload {
namespace {

using Words = char* const*;

/// Programs and libraries look for their neighbours, so a real one keeps the path that was given,
/// unless that exists only in the view.
const char* path_to_run(const char* path, Entry& entry) {
  const bool has_moved =
      find_existing(AT_FDCWD, path, true, entry) == 0 && !is_outside(entry) &&
      (entry.layer == Entry::Layer::Copy || call(SYS_faccessat, AT_FDCWD, path, F_OK) != 0);
  return has_moved ? entry.location.c_str() : path;
}

/// A bare name is left to the C library's search.
const char* name_to_run(const char* name, Entry& entry) {
  return name != nullptr && std::strchr(name, '/') != nullptr ? path_to_run(name, entry) : name;
}

[[gnu::noinline]] const char* name_to_load(const char* name) {
  Entry entry;
  const char* found = name_to_run(name, entry);
  return found != name ? strdup(found) : name;
}

} // namespace

REPLACE(int, execve, (const char* path, Words arguments, Words environment)) {
  Entry entry;
  return call(SYS_execve, path_to_run(path, entry), arguments, environment);
}
REPLACE(int, execv, (const char* path, Words arguments)) {
  return replaced_execve(path, arguments, environ);
}
REPLACE(int, execvp, (const char* name, Words arguments)) {
  Entry entry;
  return execvpe(name_to_run(name, entry), arguments, environ);
}
REPLACE(
    int,
    posix_spawn,
    (pid_t * pid,
     const char* path,
     void* actions,
     void* options,
     Words arguments,
     Words environment)) {
  Entry entry;
  return ORIGINAL(posix_spawn)(
      pid, path_to_run(path, entry), actions, options, arguments, environment);
}
REPLACE(
    int,
    posix_spawnp,
    (pid_t * pid,
     const char* name,
     void* actions,
     void* options,
     Words arguments,
     Words environment)) {
  Entry entry;
  return ORIGINAL(posix_spawnp)(
      pid, name_to_run(name, entry), actions, options, arguments, environment);
}

/// This must be a tail call, as the build's -O2 makes it: the search path is that of the caller's
/// library.
REPLACE(void*, dlopen, (const char* name, int flags)) {
  return ORIGINAL(dlopen)(name_to_load(name), flags);
}

} // namespace torchnpu_sim::preload
