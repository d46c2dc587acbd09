#include "driver/journal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "driver/roll_call.h"

namespace torchnpu_sim::driver {
namespace {

constexpr std::size_t kWord = sizeof(std::int64_t);
constexpr std::size_t kMappedBytes = std::size_t{256} << 20U; // addresses only: the file is short

struct Journal {
  std::string path;
  char* bytes;
};

struct Peaks {
  JournalEntry allocated;
  JournalEntry reserved;
};

std::atomic<const Journal*> journal = nullptr;
std::array<Peaks, kMaxDevices> peaks;

void give_up(int error) {
  journal = nullptr;
  report_journal_error(error);
  if (error != ENOENT) { // which is no fault in a process that has outlived the launcher
    std::fprintf(
        stderr, "torchnpu_sim warning: the report will be incomplete: %s\n", std::strerror(error));
  }
}

std::string encode(std::initializer_list<std::string_view> label) {
  std::string entry(2 * kWord, '\0');
  for (const std::string_view field : label) {
    entry.append(field).push_back('\0');
  }
  entry.pop_back();
  const std::uint64_t size = entry.size() - 2 * kWord;
  std::memcpy(entry.data() + kWord, &size, kWord);
  entry.resize((entry.size() + kWord - 1) / kWord * kWord);
  return entry;
}

/// Returns 0, or the errno of the failure.
int write_whole(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0) {
      return errno;
    }
    bytes.remove_prefix(written);
  }
  return 0;
}

/// Gives the entry's place in the mapping, or null. A full disk is an error here, and not a SIGBUS
/// later. No descriptor stays open, since the program might close or reuse it.
char* append(const Journal& to, const std::string& entry) {
  const int file = open(to.path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) {
    give_up(errno);
    return nullptr;
  }
  const int error = write_whole(file, entry);
  const auto end = static_cast<std::size_t>(lseek(file, 0, SEEK_CUR));
  close(file);
  if (error != 0 || end > kMappedBytes) {
    give_up(error != 0 ? error : EFBIG);
    return nullptr;
  }
  return to.bytes + end - entry.size();
}

} // namespace

JournalEntry::JournalEntry(std::initializer_list<std::string_view> label) {
  if (const Journal* current = journal) {
    value_ = reinterpret_cast<std::int64_t*>(append(*current, encode(label)));
  }
}

void JournalEntry::increment() const {
  if (value_ != nullptr) {
    ++std::atomic_ref(*value_); // a forked child shares the mapping
  }
}

void JournalEntry::raise_to(std::int64_t value) const {
  if (value_ != nullptr && value > *value_) {
    *value_ = value;
  }
}

void open_journal(const Settings& settings) {
  const char* folder = std::getenv("_TORCHNPU_SIM_JOURNALS");
  if (folder == nullptr || *folder == '\0') {
    return;
  }
  answer_roll_calls();
  std::string path = std::string(folder) + "/journal-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) {
    give_up(errno);
    return;
  }
  void* bytes = mmap(nullptr, kMappedBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  const int error = errno;
  close(file);
  if (bytes == MAP_FAILED) {
    give_up(error);
    return;
  }
  journal = new Journal{path, static_cast<char*>(bytes)}; // leaked: threads may outlive statics

  const std::string total = std::to_string(settings.memory_bytes);
  for (int device = 0; device < settings.device_count; ++device) {
    const std::string index = std::to_string(device);
    peaks.at(device) = {
        JournalEntry({"allocated", index, settings.chip->name, total}),
        JournalEntry({"reserved", index, settings.chip->name, total})};
  }
}

void journal_memory(int device, std::int64_t allocated, std::int64_t reserved) {
  peaks[device].allocated.raise_to(allocated);
  peaks[device].reserved.raise_to(reserved);
}

} // namespace torchnpu_sim::driver
