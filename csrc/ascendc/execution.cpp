#include "ascendc/execution.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "ascendc/traps.h"
#include "driver/findings.h"

namespace torchnpu_sim::ascendc {
namespace {

constexpr std::int64_t kMostBlocks = 65535;

// Signal handlers and open pages belong to the whole process, so launches take turns too.
constinit std::mutex launch_mutex;
constinit Execution* current_execution = nullptr;

/// Cores that are between blocks. They are kept, because each has large mappings.
std::vector<std::unique_ptr<Core>>& idle_cores() {
  static auto* const cores = new std::vector<std::unique_ptr<Core>>;
  return *cores;
}

Site launch_site(const Grid& grid) {
  return {"the launch", grid.placement.where.file, grid.placement.where.line};
}

void check_pointers(const Grid& grid) {
  for (const Address pointer : grid.pointers) {
    if (pointer != 0 && !driver::is_device_address(pointer)) {
      warn(checks::kHostPointer);
    }
  }
}

void check_end(Core& core) {
  core.execution->open_pages.close_all();
  if (const Signal* flag = core.pipes.pending_flag()) {
    core.site = flag->site;
    fail(checks::kNeverAwaited);
  }
  if (core.registers.atomic != nullptr) {
    core.site = launch_site(core.execution->grid);
    warn(checks::kAtomicLeftOn);
  }
}

void run_block() {
  Core& core = running_core();
  std::optional<std::string> thrown; // a fiber must not be left from inside a handler
  try {
    check_pointers(core.execution->grid);
    core.execution->grid.run_on_core();
    check_end(core);
  } catch (const std::exception& error) {
    thrown = error.what();
  } catch (...) {
    thrown = "an exception was thrown";
  }
  if (thrown.has_value()) {
    stop(checks::kException, std::move(*thrown));
  }
  core.has_ended = true;
}

std::unique_ptr<Core> start_block(Execution& execution) {
  if (idle_cores().empty()) {
    idle_cores().push_back(std::make_unique<Core>());
  }
  std::unique_ptr<Core> core = std::move(idle_cores().back());
  idle_cores().pop_back();
  static_cast<BlockState&>(*core) = {&execution, execution.started++, launch_site(execution.grid)};
  core->pipes.reset();
  core->memory.reset();
  core->fiber.start(&run_block);
  return core;
}

/// If none can go on it is the first that waits, which will then report the hang.
std::unique_ptr<Core> next_core(Execution& execution) {
  auto& waiting = execution.waiting;
  if (execution.started < execution.grid.placement.blocks &&
      waiting.size() < execution.most_cores) {
    return start_block(execution);
  }
  if (waiting.empty()) {
    return nullptr;
  }
  auto next = std::ranges::find_if(waiting, [](const auto& core) { return core->can_go(); });
  next = next != waiting.end() ? next : waiting.begin();
  std::unique_ptr<Core> core = std::move(*next);
  waiting.erase(next);
  return core;
}

void run_cores() {
  Execution& execution = *current_execution;
  while (!execution.outcome.error.has_value()) {
    std::unique_ptr<Core> core = next_core(execution);
    if (core == nullptr) {
      return;
    }
    current_core = core.get();
    core->fiber.resume();
    current_core = nullptr;
    if (core->has_ended) {
      execution.polling.after_progress(*core);
      idle_cores().push_back(std::move(core));
    } else {
      execution.waiting.push_back(std::move(core));
    }
  }
}

void collect_uses(Execution& execution, const AccessLog& log, bool writes) {
  std::vector<Outcome::Use>& uses = execution.outcome.uses;
  for (const auto& [begin, entry] : log.entries()) {
    for (Address at = begin; at < entry.end;) { // an entry may span allocations that adjoin
      const driver::BlockRef& block = *execution.allocations.find(at);
      const driver::Region part(at, std::min(entry.end, Allocations::end_of(*block)) - at);
      if (uses.empty() || uses.back().writes != writes || &*uses.back().block != &*block ||
          !uses.back().region.absorb(part)) {
        uses.push_back({block, part, writes});
      }
      at = part.end();
    }
  }
}

} // namespace

void Core::yield() {
  execution->open_pages.close_all();
  can_go = [] { return true; };
  fiber.suspend();
}

void Core::wait_until(std::function<bool()> condition) {
  execution->open_pages.close_all();
  if (condition()) {
    return;
  }
  can_go = std::move(condition);
  fiber.suspend();
  if (!can_go()) {
    fail(checks::kHang, execution->census());
  }
}

std::string Execution::census() const {
  const auto others = static_cast<std::int64_t>(waiting.size());
  const std::int64_t blocks = grid.placement.blocks;
  std::string text = concat("of ", blocks, " blocks, ", started - others - 1, " have ended");
  if (started < blocks) {
    text +=
        concat(", and ", blocks - started, " cannot start on the chip's ", most_cores, " cores");
  }
  return text;
}

void throw_outside_kernel() {
  throw KernelError(
      "An AscendC function was called outside a kernel: launch the kernel with <<<>>>.");
}

Registers& registers() {
  return running_core().registers;
}

std::int64_t core_index() {
  return running_core().index;
}

std::int64_t core_count() {
  return running_core().execution->grid.placement.blocks;
}

driver::Stream stream_of(void* handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  const std::uintptr_t device = handle != nullptr ? number >> 16U : driver::selection.device;
  const std::uintptr_t id = number & 0xFFFFU;
  detail::require(
      std::cmp_less(device, driver::Driver::get().settings().device_count) &&
          id < driver::kStreamsPerDevice,
      handle,
      " is not a stream. Pass c10_npu::getCurrentNPUStream(), or one from aclrtCreateStream.");
  return {static_cast<int>(device), static_cast<int>(id)};
}

void note_pointers_in(Grid& grid, const void* data, std::size_t size) {
  for (std::size_t offset = 0; offset + sizeof(Address) <= size; offset += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(data) + offset, sizeof(word));
    if (driver::is_device_address(word)) {
      grid.pointers.push_back(word);
    }
  }
}

void check_launch(const Grid& grid) {
  if (current_core != nullptr) {
    refuse("a kernel cannot launch another");
  }
  const driver::Chip& chip = *driver::Driver::get().settings().chip;
  if (!chip.family->runs_ascendc) {
    const std::string limit =
        concat("AscendC is simulated for Atlas A2 and A3, and not for ", chip.name);
    driver::record_finding(driver::FindingKind::Unsimulated, grid.name, limit);
    detail::fail("Kernel ", grid.name, ": ", limit, ". Set TORCHNPU_SIM_CHIP to one of those.");
  }
  if (const std::int64_t blocks = grid.placement.blocks; blocks < 1 || blocks > kMostBlocks) {
    const std::string facts = concat(blocks, " blocks, but it must be 1 to ", kMostBlocks);
    Outcome{
        .uses = {}, .warnings = {}, .error = {{&checks::kBadArgument, launch_site(grid), 0, facts}}}
        .publish(grid.name);
  }
}

Outcome execute(const Grid& grid, int device) {
  const std::scoped_lock lock(launch_mutex);
  const int cores = driver::Driver::get().settings().chip->vector_cores;
  Execution execution{grid, device, static_cast<std::size_t>(cores)};
  current_execution = &execution;
  {
    const Traps traps;
    grid.with_memory(&run_cores);
  }
  current_execution = nullptr;
  if (driver::Driver::race_detector() != nullptr) {
    collect_uses(execution, execution.races.reads(), /*writes=*/false);
    collect_uses(execution, execution.races.writes(), /*writes=*/true);
    note_malloc_uses(execution.outcome);
  }
  return std::move(execution.outcome);
}

void Outcome::publish(const char* kernel) const {
  for (const Diagnosis& warning : warnings) {
    warning.publish(kernel, /*is_error=*/false);
  }
  if (error.has_value()) {
    error->publish(kernel, /*is_error=*/true);
    throw KernelError(error->message(kernel));
  }
}

} // namespace torchnpu_sim::ascendc
