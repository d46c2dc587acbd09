#include "driver/roll_call.h"

#include <sys/shm.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <random>
#include <sstream>
#include <system_error>
#include <vector>

namespace torchnpu_sim::driver {

struct Roll {
  std::uint64_t token; // an id alone may name a stranger's memory once the collector has gone
  std::atomic<std::int64_t> processes = 0;
  std::atomic<int> error = 0;
};

namespace {

// The command may switch users. The worst that a stranger can do is to spoil the count.
constexpr int kAnyUser = 0666;

Roll* attach_roll(int id) {
  void* memory = shmat(id, nullptr, 0);
  return reinterpret_cast<std::intptr_t>(memory) == -1 ? nullptr : static_cast<Roll*>(memory);
}

std::vector<Roll*>& answered_rolls() {
  static auto* const instance = new std::vector<Roll*>; // leaked: threads may outlive statics
  return *instance;
}

} // namespace

RollCall::RollCall() : id_(shmget(IPC_PRIVATE, sizeof(Roll), kAnyUser)) {
  Roll* memory = id_ < 0 ? nullptr : attach_roll(id_);
  const int error = errno;
  shmctl(id_, IPC_RMID, nullptr); // Linux lets others attach until the last user has gone
  if (memory == nullptr) {
    throw std::system_error(error, std::generic_category(), "no shared memory for the report");
  }
  std::random_device entropy;
  roll_ = new (memory) Roll{std::uniform_int_distribution<std::uint64_t>()(entropy)};
}

RollCall::~RollCall() {
  shmdt(roll_);
}

std::string RollCall::ticket() const {
  return std::to_string(id_) + " " + std::to_string(roll_->token);
}

std::int64_t RollCall::processes() const {
  return roll_->processes;
}

int RollCall::error() const {
  return roll_->error;
}

void answer_roll_calls() {
  const char* variable = std::getenv("_TORCHNPU_SIM_ROLL_CALLS");
  std::istringstream tickets(variable != nullptr ? variable : "");
  int id = 0;
  std::uint64_t token = 0;
  while (tickets >> id >> token) {
    Roll* roll = attach_roll(id);
    if (roll != nullptr && roll->token == token) {
      ++roll->processes;
      answered_rolls().push_back(roll);
    } else if (roll != nullptr) {
      shmdt(roll);
    }
  }
}

void report_journal_error(int error) {
  for (Roll* roll : answered_rolls()) {
    roll->error = error;
  }
}

} // namespace torchnpu_sim::driver
