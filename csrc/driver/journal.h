// Keeps the numbers of the report in a file, where the launcher finds them however a process ends.
//
// Note [Why a journal]
// Exit hooks miss os._exit, SIGKILL and segmentation faults, and a Python handler for SIGTERM would
// keep a rank alive while it waits in a collective. A shared mapping needs no hook at all: every
// count is in the file as soon as it is stored.
//
// The file is a row of entries, which torchnpu_sim/_journal.py reads: an int64 value, the uint64
// size of the label, and the label, whose fields are joined by NULs, padded to 8 bytes. Only the
// last field may hold a NUL itself.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "driver/settings.h"

namespace torchnpu_sim::driver {

/// A number in the journal. Where no journal is kept, it does nothing.
class JournalEntry {
 public:
  JournalEntry() = default;
  explicit JournalEntry(std::initializer_list<std::string_view> label);

  void increment() const;
  /// Calls for one entry must not overlap.
  void raise_to(std::int64_t value) const;

 private:
  std::int64_t* value_ = nullptr;
};

/// Starts this process's journal, if _TORCHNPU_SIM_JOURNALS names a folder. Call it once.
/// A failure, now or later, does not stop the program: see Note [Why a roll call].
void open_journal(const Settings& settings);

/// Call this with the lock of the device's allocator held.
void journal_memory(int device, std::int64_t allocated, std::int64_t reserved);

} // namespace torchnpu_sim::driver
