#include "preload/view.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace torchnpu_sim::preload {
namespace {

using Layer = Entry::Layer;

constexpr int kMostLinks = 40; // as in the kernel

// Copies, since a program that sets its title overwrites its environment.
char scratch[PATH_MAX];
char exempt[PATH_MAX];
bool has_read_environment = false;

void copy_variable(const char* variable, char (&copy)[PATH_MAX]) {
  const char* value = std::getenv(variable);
  std::snprintf(copy, sizeof copy, "%s", value != nullptr ? value : "");
}

/// Also called on first use, since the constructors of other libraries may come earlier.
[[gnu::constructor]] void read_environment() {
  copy_variable("_TORCHNPU_SIM_VIEW_EXEMPT", exempt);
  copy_variable("_TORCHNPU_SIM_VIEW", scratch);
  has_read_environment = true;
}

bool is_exempt(std::string_view name) {
  return name == "/proc" || name == "/sys" || name == exempt;
}

Path mark_of_removal(std::string_view name) {
  std::uint64_t hash = 0xCBF2'9CE4'8422'2325; // FNV-1a
  for (const unsigned char byte : name) {
    hash = (hash ^ byte) * 0x100'0000'01B3;
  }
  Path mark(scratch_folder(), "/removed/");
  for (; hash != 0; hash >>= 4U) {
    mark.append({&"0123456789abcdef"[hash & 15U], 1});
  }
  return mark;
}

void go_to_root(Entry& entry) {
  entry.name.cut(0);
  entry.location.assign(copy_of(""));
  entry.layer = Layer::Copy;
  entry.mode = S_IFDIR;
  entry.hides_real = false;
}

/// Finds `entry.name`, where the rest of `entry` is still that of its folder.
void look_up(Entry& entry) {
  if (entry.layer == Layer::Copy) {
    entry.hides_real = entry.hides_real || is_removed(entry.name);
    entry.location.assign(copy_of(entry.name));
    entry.mode = mode_at(entry.location.c_str());
    if (Path target; S_ISLNK(entry.mode) && target.read_link(entry.location.c_str()) &&
                     target.view().starts_with(kStandsFor)) {
      const std::string_view real = target.c_str() + kStandsFor.size();
      entry.location.assign(real.empty() ? entry.name.view() : real);
      entry.layer = Layer::Real;
      entry.mode = mode_at(entry.location.c_str());
      return;
    }
    if (entry.mode != 0 || entry.hides_real) {
      return;
    }
  }
  entry.location.assign(entry.name);
  entry.layer = Layer::Real;
  entry.mode = mode_at(entry.location.c_str());
}

} // namespace

std::string_view scratch_folder() {
  if (!has_read_environment) {
    read_environment();
  }
  return scratch;
}

std::string_view name_of(std::string_view location) {
  const Path root = copy_of("/");
  if (!scratch_folder().empty() && location == root.parent()) {
    return "/";
  }
  if (!scratch_folder().empty() && location.starts_with(root.view())) {
    location.remove_prefix(root.parent().size());
  }
  return location;
}

Path location_of(int descriptor) {
  char text[PATH_MAX] = "";
  Path location;
  if (descriptor == AT_FDCWD) {
    location.assign(syscall(SYS_getcwd, text, sizeof text) > 0 ? text : "");
  } else {
    std::snprintf(text, sizeof text, "/proc/thread-self/fd/%d", descriptor);
    location.read_link(text);
  }
  return location;
}

bool is_in_scratch(int descriptor) {
  const Path location = location_of(descriptor);
  return name_of(location) != location.view();
}

int resolve(int folder, const char* path, bool follow, Entry& entry) {
  Path whole(path);
  if (*path != '/') {
    const Path base = location_of(folder);
    if (!base.view().starts_with('/')) {
      return fail(folder == AT_FDCWD ? ENOENT : EBADF);
    }
    whole.assign(Path(base, "/", path));
  }
  if (whole.view().size() == PATH_MAX) {
    return fail(ENAMETOOLONG);
  }

  const char* rest = nullptr;
  const auto start_again = [&](std::string_view with) {
    whole.assign(name_of(with));
    rest = whole.c_str();
    go_to_root(entry);
  };
  start_again(whole);
  for (int links = 0; *(rest += std::strspn(rest, "/")) != '\0';) {
    const std::string_view part(rest, std::strcspn(rest, "/"));
    rest += part.size();
    if (part == "..") {
      start_again(Path(entry.name.parent(), rest));
      continue;
    }
    if (part == ".") {
      continue;
    }
    entry.name.append("/");
    entry.name.append(part);
    if (is_exempt(entry.name)) {
      entry.location.assign(Path(entry.name, rest));
      entry.layer = Layer::Exempt;
      return 0;
    }
    look_up(entry);
    if (entry.mode == 0) {
      return errno == ENOENT && rest[std::strspn(rest, "/")] == '\0' ? 0 : -1;
    }
    if (S_ISLNK(entry.mode) && (follow || *rest != '\0')) {
      Path target;
      if (++links > kMostLinks || !target.read_link(entry.location.c_str())) {
        return fail(ELOOP);
      }
      start_again(
          target.view().starts_with('/') ? Path(target, rest)
                                         : Path(entry.name.parent(), "/", target, rest));
    } else if (!S_ISDIR(entry.mode) && *rest != '\0') {
      return fail(ENOTDIR);
    }
  }
  return 0;
}

bool is_removed(std::string_view name) {
  return mode_at(mark_of_removal(name).c_str()) != 0;
}

void note_removed(std::string_view name) {
  if (const Path real(name); mode_at(real.c_str()) != 0) {
    syscall(SYS_symlinkat, Path(kStandsFor, real).c_str(), AT_FDCWD, mark_of_removal(name).c_str());
  }
}

} // namespace torchnpu_sim::preload
