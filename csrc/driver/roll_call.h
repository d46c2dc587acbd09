// Lets a collector of journals know how many to expect, and whether one could not be written.
//
// Note [Why a roll call]
// A missing journal looks like a process that never used a device, and what keeps a process from
// its journal keeps it from any other file: a full disk, a removed folder, no free descriptor,
// another user id. System V shared memory depends on none of these, and goes with its last user.
#pragma once

#include <cstdint>
#include <string>

namespace torchnpu_sim::driver {

struct Roll;

/// The collector's side.
class RollCall {
 public:
  /// Throws std::system_error if the host gives no shared memory.
  RollCall();
  RollCall(const RollCall&) = delete;
  RollCall& operator=(const RollCall&) = delete;
  ~RollCall();

  /// What a process needs to answer. _TORCHNPU_SIM_ROLL_CALLS lists these, with spaces between.
  std::string ticket() const;
  /// How many processes have answered.
  std::int64_t processes() const;
  /// The errno with which one of them gave up its journal, or 0.
  int error() const;

 private:
  int id_;
  Roll* roll_ = nullptr;
};

/// Counts this process in the roll call of each collector above it. Call it once.
void answer_roll_calls();
/// Tells those collectors why this process's journal is incomplete.
void report_journal_error(int error);

} // namespace torchnpu_sim::driver
