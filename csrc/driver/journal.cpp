#include "driver/journal.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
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

std::atomic<const Journal*> journal = nullptr;

void give_up(int error) {
  journal = nullptr;
  report_journal_error(error);
  if (error != ENOENT) { // which is no fault in a process that has outlived the launcher
    std::fprintf(
        stderr, "torchnpu_sim warning: the report will be incomplete: %s\n", std::strerror(error));
  }
}

std::string encode(std::string_view type, const std::vector<std::string>& fields) {
  std::string entry(2 * kWord, '\0');
  entry.append(type);
  for (const std::string& field : fields) {
    entry.append("\xFF").append(field);
  }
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

void open_journal() {
  const char* folder = std::getenv("_TORCHNPU_SIM_JOURNALS");
  if (folder == nullptr || *folder == '\0') {
    return;
  }
  answer_roll_calls();
  std::string path = std::string(folder) + "/journal-" + std::to_string(getpid()) + "-XXXXXX";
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
}

/// Null if none is kept. A forked child starts its own.
const Journal* own_journal() {
  static std::once_flag* opened = [] {
    pthread_atfork(nullptr, nullptr, [] {
      opened = new std::once_flag;
      journal = nullptr;
    });
    return new std::once_flag;
  }();
  std::call_once(*opened, open_journal);
  return journal;
}

} // namespace

JournalEntry::JournalEntry(std::string_view type, const std::vector<std::string>& fields) {
  if (const Journal* current = own_journal()) {
    value_ = reinterpret_cast<std::int64_t*>(append(*current, encode(type, fields)));
  }
}

void JournalEntry::increment() const {
  if (value_ != nullptr) {
    ++*value_;
  }
}

void JournalEntry::store(std::int64_t value) const {
  if (value_ != nullptr) {
    *value_ = value;
  }
}

} // namespace torchnpu_sim::driver
