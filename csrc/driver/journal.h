// Keeps the numbers of the report in a file, where the launcher finds them however a process ends.
//
// Note [Why a journal]
// Exit hooks miss os._exit, SIGKILL and segmentation faults, and a Python handler for SIGTERM would
// keep a rank alive while it waits in a collective. A shared mapping needs no hook at all: every
// count is in the file as soon as it is stored.
//
// The file is a row of entries, which torchnpu_sim/_journal.py reads: an int64 value, the uint64
// size of the label, and the label, padded to 8 bytes. Its fields are UTF-8, so the byte 0xFF can
// stand between them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace torchnpu_sim::driver {

/// A number in the journal. Where no journal is kept, it does nothing.
///
/// A process's first entry starts its journal, if _TORCHNPU_SIM_JOURNALS names a folder. A failure,
/// then or later, does not stop the program: see Note [Why a roll call].
class JournalEntry {
 public:
  JournalEntry() = default;
  JournalEntry(std::string_view type, const std::vector<std::string>& fields);

  /// Calls for one entry must not overlap.
  void increment() const;
  void store(std::int64_t value) const;

 private:
  std::int64_t* value_ = nullptr;
};

} // namespace torchnpu_sim::driver
