#include "driver/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "driver/units.h"

namespace torchnpu_sim::driver {
namespace {

constexpr std::size_t kTiB = std::size_t{1} << 40;

/// An empty variable counts as unset.
std::string_view value_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

[[noreturn]] void refuse(
    std::string_view name, std::string_view text, const std::string& accepted) {
  std::string value(text);
  // Python would fail to decode a message that is not UTF-8.
  std::ranges::replace_if(value, [](unsigned char byte) { return byte > 0x7F; }, '?');
  throw std::invalid_argument(
      std::string(name) + "='" + value + "' is not valid: it accepts " + accepted);
}

/// Takes the leading number off `text`.
template <class Number>
std::optional<Number> take_number(std::string_view& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) {
    return std::nullopt;
  }
  text.remove_prefix(end - text.data());
  return number;
}

bool read_flag(const char* variable) {
  const std::string_view value = value_of(variable);
  if (!value.empty() && value != "0" && value != "1") {
    refuse(variable, value, "0 or 1");
  }
  return value == "1";
}

const Chip& read_chip() {
  constexpr const char* kVariable = "TORCHNPU_SIM_CHIP";
  const std::string_view name = value_of(kVariable);
  return name.empty() ? default_chip() : parse_chip(kVariable, name);
}

int read_installed_devices() {
  constexpr const char* kVariable = "TORCHNPU_SIM_DEVICES";
  std::string_view text = value_of(kVariable);
  if (text.empty()) {
    return 2;
  }
  const int count = take_number<int>(text).value_or(0);
  if (!text.empty() || count < 1 || count > kMaxDevices) {
    refuse(
        kVariable, value_of(kVariable), "a whole number from 1 to " + std::to_string(kMaxDevices));
  }
  return count;
}

/// As the real driver: the list ends silently at anything that is not an installed device's id,
/// and ids that do not ascend hide every device.
int count_visible_devices(int installed) {
  const char* value = std::getenv("ASCEND_RT_VISIBLE_DEVICES");
  if (value == nullptr) {
    return installed;
  }
  std::string_view text = value;
  int count = 0;
  for (int previous = -1;; text.remove_prefix(1)) {
    const int id = take_number<int>(text).value_or(-1);
    if (id < 0 || id >= installed) {
      return count;
    }
    if (id <= std::exchange(previous, id)) {
      return 0;
    }
    ++count;
    if (!text.starts_with(',')) {
      return count;
    }
  }
}

std::size_t read_memory(const Chip& chip) {
  constexpr const char* kVariable = "TORCHNPU_SIM_MEMORY";
  const std::string_view text = value_of(kVariable);
  return text.empty() ? chip.memory_bytes : parse_memory(kVariable, text);
}

} // namespace

const Chip& parse_chip(std::string_view name, std::string_view text) {
  std::string names;
  for (const Chip& chip : all_chips()) {
    if (chip.name == text) {
      return chip;
    }
    names.append(names.empty() ? "" : ", ").append(chip.name);
  }
  refuse(name, text, "one of " + names);
}

std::size_t parse_memory(std::string_view name, std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::size_t>, 6> kUnits{
      {{"", 1}, {"B", 1}, {"KiB", 1024}, {"MiB", kMiB}, {"GiB", 1024 * kMiB}, {"TiB", kTiB}}};
  std::string_view rest = text;
  const double amount = take_number<double>(rest).value_or(0);
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
  for (const auto& [unit, scale] : kUnits) {
    const double bytes = amount * static_cast<double>(scale);
    if (rest == unit && bytes >= 1 && bytes <= static_cast<double>(kTiB)) {
      return static_cast<std::size_t>(bytes);
    }
  }
  refuse(name, text, "a size up to 1TiB, in bytes or with KiB, MiB or GiB, such as 64MiB or 8GiB");
}

Settings Settings::from_environment() {
  const Chip& chip = read_chip();
  const bool first_rank = value_of("RANK").empty() || value_of("RANK") == "0";
  return {
      .chip = &chip,
      .device_count = count_visible_devices(read_installed_devices()),
      .memory_bytes = read_memory(chip),
      .strict = read_flag("TORCHNPU_SIM_STRICT") || read_flag("TORCH_NPU_FALLBACK_CPU_DISABLE"),
      .sanitize =
          read_flag("TORCHNPU_SIM_SANITIZE") || std::getenv("TORCH_NPU_SANITIZER") != nullptr,
      .warn = first_rank && value_of("TORCH_NPU_WARNING_DISABLE") != "1" &&
              value_of("TORCH_NPU_DISABLED_WARNING") != "1",
  };
}

} // namespace torchnpu_sim::driver
