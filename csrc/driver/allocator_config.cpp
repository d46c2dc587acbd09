#include "driver/allocator_config.h"

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

namespace torchnpu_sim::driver {
namespace {

using ValueError = std::invalid_argument;
using RuntimeError = std::runtime_error;
using Setter = AllocatorConfig::Setter;

/// One `key:value`. As in torch, a number may have any text after it.
struct Entry {
  std::string key;
  std::string value;
  std::string context; // how each message begins

  template <class Error>
  void require(bool holds, const std::string& accepted) const {
    if (!holds) {
      throw Error(context + key + " accepts " + accepted + ".");
    }
  }

  template <class Error>
  bool flag() const {
    require<Error>(value == "True" || value == "False", "True or False");
    return value == "True";
  }

  std::size_t whole(const std::string& text) const {
    char* end = nullptr;
    errno = 0;
    const std::size_t number = std::strtoull(text.c_str(), &end, 10);
    require<ValueError>(end != text.c_str() && errno == 0, "whole numbers below 2^64");
    return number;
  }

  double real() const {
    char* end = nullptr;
    const double number = std::strtod(value.c_str(), &end);
    require<ValueError>(end != value.c_str(), "a number");
    return number;
  }

  std::size_t mebibytes(std::size_t least) const {
    const std::size_t number = whole(value);
    require<ValueError>(number >= least, std::to_string(least) + " or more");
    return std::min(number, kOneExbibyte / kMiB) * kMiB;
  }

  /// The options that torch_npu adds take nothing but digits.
  std::size_t digits(std::size_t least, std::size_t most) const {
    const bool plain = value.find_first_not_of("0123456789") == std::string::npos;
    const std::size_t number = std::strtoull(value.c_str(), nullptr, 10);
    require<RuntimeError>(
        plain && least <= number && number <= most,
        "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    return number;
  }
};

/// Splits at the commas outside brackets, and drops all white space.
std::vector<Entry> entries_of(std::string_view text, const std::string& context) {
  std::vector<Entry> entries(1, {"", "", context});
  bool in_value = false;
  bool in_list = false;
  for (const char byte : text) {
    in_list = byte == '[' || (in_list && byte != ']');
    if (byte == ',' && !in_list) {
      entries.push_back({"", "", context});
      in_value = false;
    } else if (byte == ':' && !in_value) {
      in_value = true;
    } else if (std::isspace(static_cast<unsigned char>(byte)) == 0) {
      (in_value ? entries.back().value : entries.back().key) += byte;
    }
  }
  if (entries.back().key.empty() && !in_value) {
    entries.pop_back();
  }
  return entries;
}

/// Either one count for all sizes, or a list such as [64:8,256:4,>:1] with sizes in MiB.
void read_divisions(const Entry& entry, AllocatorConfig& config) {
  const auto power_of_two = [&](const std::string& text, bool or_zero) {
    const std::size_t number = entry.whole(text);
    entry.require<ValueError>(
        std::has_single_bit(number) || (or_zero && number == 0), "powers of 2");
    return number;
  };
  auto& divisions = config.divisions;
  if (!entry.value.starts_with('[')) {
    divisions.fill(power_of_two(entry.value, /*or_zero=*/false));
    return;
  }
  entry.require<RuntimeError>(entry.value.ends_with(']'), "a list that ends in ]");
  std::size_t last = 0;
  bool is_first = true;
  for (const Entry& step : entries_of(entry.value.substr(1, entry.value.size() - 2), "")) {
    const std::size_t count = power_of_two(step.value, /*or_zero=*/true);
    if (step.key == ">") {
      std::fill(divisions.begin() + last + 1, divisions.end(), count);
      continue;
    }
    const std::size_t doublings = std::countr_zero(power_of_two(step.key, /*or_zero=*/false));
    last = std::min(doublings, divisions.size() - 1);
    std::fill(divisions.begin() + (is_first ? 0 : last), divisions.begin() + last + 1, count);
    is_first = false;
  }
}

// For the options that are only checked.
template <class Error>
void check_flag(const Entry& entry, AllocatorConfig& /*config*/) {
  entry.flag<Error>();
}

void check_size(const Entry& entry, AllocatorConfig& /*config*/) {
  entry.mebibytes(0);
}

struct Option {
  std::string_view key;
  bool npu_sets; // whether Setter::Npu takes it
  void (*read)(const Entry& entry, AllocatorConfig& config);
};

constexpr std::string_view kReadFirst = "large_segment_size_mb"; // it bounds two others

constexpr auto kOptions = std::to_array<Option>({
    {"expandable_segments",
     true,
     [](const Entry& entry, AllocatorConfig& config) {
       config.expandable_segments = entry.flag<ValueError>();
     }},
    {"max_split_size_mb",
     true,
     [](const Entry& entry, AllocatorConfig& config) {
       config.max_split_size = entry.mebibytes(config.large_segment_size / kMiB);
     }},
    {"max_non_split_rounding_mb",
     true,
     [](const Entry& entry, AllocatorConfig& config) {
       config.max_unsplit_excess = entry.mebibytes(config.large_segment_size / kMiB);
     }},
    {kReadFirst,
     false,
     [](const Entry& entry, AllocatorConfig& config) {
       config.large_segment_size = entry.mebibytes(kSmallestOwnSegment / kMiB + 1);
       config.max_unsplit_excess = config.large_segment_size;
     }},
    {"segment_size_mb",
     false,
     [](const Entry& entry, AllocatorConfig& config) {
       config.large_page_size = entry.digits(20, 512) * kMiB;
     }},
    {"page_size",
     false,
     [](const Entry& entry, AllocatorConfig& config) {
       entry.require<RuntimeError>(entry.value == "1g", "only 1g");
       config.huge_pages = true;
     }},
    {"base_addr_aligned_kb",
     false,
     [](const Entry& entry, AllocatorConfig& config) {
       config.alignment = entry.digits(0, 16) << 10;
     }},
    {"per_process_memory_fraction",
     true,
     [](const Entry& entry, AllocatorConfig& config) {
       const double fraction = entry.real();
       entry.require<RuntimeError>(0 <= fraction && fraction <= 1, "a number from 0 to 1");
       config.memory_fraction = fraction;
     }},
    {"garbage_collection_threshold",
     false,
     [](const Entry& entry, AllocatorConfig& config) {
       const double fraction = entry.real();
       entry.require<ValueError>(0 < fraction && fraction < 1, "a number above 0 and below 1");
       config.collects_garbage = true;
     }},
    {"roundup_power2_divisions", false, read_divisions},
    {"multi_stream_lazy_reclaim", false, check_flag<RuntimeError>},
    {"release_lock_on_npumalloc", true, check_flag<RuntimeError>},
    {"throw_on_npumalloc_oom", true, check_flag<RuntimeError>},
    {"pin_memory_expandable_segments",
     false,
     [](const Entry& entry, AllocatorConfig& config) {
       config.expandable_pinned_memory = entry.flag<RuntimeError>();
     }},
    {"pinned_mem_register", false, check_flag<RuntimeError>},
    {"pinned_use_background_threads", false, check_flag<ValueError>},
    {"pinned_max_round_threshold_mb", true, check_size},
    {"pinned_max_cached_size_mb", true, check_size},
    {"pinned_reserve_segment_size_mb", false, check_size},
});

/// Python would fail to decode a message that is not UTF-8, and would cut one at a NUL.
std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char byte) { return byte > 0x7F || byte == 0; }, '?');
  return result;
}

AllocatorConfig with_entry(AllocatorConfig config, const Entry& entry, Setter setter) {
  const auto is_open = [&](const Option& option) {
    return option.npu_sets || setter != Setter::Npu;
  };
  const auto* option = std::ranges::find(kOptions, entry.key, &Option::key);
  if (option == kOptions.end() || !is_open(*option)) {
    std::string message = entry.context;
    message += option == kOptions.end() ? "Unrecognized key '" : "Unsupported setting '";
    message += entry.key + "'. Accepted:";
    for (const Option& other : kOptions) {
      if (is_open(other)) {
        message.append(message.ends_with(':') ? " " : ", ").append(other.key);
      }
    }
    throw ValueError(message + ".");
  }
  entry.require<RuntimeError>(!entry.value.empty(), "a value after a colon");
  entry.require<ValueError>(
      entry.value.starts_with('[') || entry.value.find(':') == std::string::npos,
      "one value, with a comma before the next key");
  option->read(entry, config);
  return config;
}

AllocatorConfig parse_config(
    AllocatorConfig config,
    const std::string& source,
    const std::string& text,
    Setter setter,
    bool lenient) {
  if (text.empty()) {
    return config;
  }
  // Each text sets these anew. The other options last until they are named again.
  config.max_split_size = SIZE_MAX;
  config.max_unsplit_excess = config.large_segment_size;
  config.collects_garbage = false;
  config.divisions = {};

  const std::string context = source + "='" + text + "' is not valid: ";
  const std::vector<Entry> entries = entries_of(text, context);
  for (const bool first_pass : {true, false}) {
    for (const Entry& entry : entries) {
      try {
        if ((entry.key == kReadFirst) == first_pass) {
          config = with_entry(config, entry, setter);
        }
      } catch (const std::exception&) {
        if (!lenient) {
          throw;
        }
      }
    }
  }
  if (config.expandable_segments &&
      (config.max_split_size != SIZE_MAX || config.collects_garbage)) {
    if (!lenient) {
      throw RuntimeError(
          context +
          "max_split_size_mb and garbage_collection_threshold cannot be enabled with "
          "expandable_segments.");
    }
    config.expandable_segments = false;
  }
  return config;
}

} // namespace

AllocatorConfig AllocatorConfig::from_environment(bool lenient) {
  const std::string own = "PYTORCH_NPU_ALLOC_CONF";
  const std::string common = "PYTORCH_ALLOC_CONF";
  const bool has_own = std::getenv(own.c_str()) != nullptr;
  if (has_own && std::getenv(common.c_str()) != nullptr && !lenient) {
    throw RuntimeError("Both " + own + " and " + common + " are set. Unset one of them.");
  }
  const std::string& variable = has_own ? own : common;
  const char* text = std::getenv(variable.c_str());
  return parse_config({}, variable, printable(text != nullptr ? text : ""), Setter::Torch, lenient);
}

AllocatorConfig AllocatorConfig::updated(std::string_view text, Setter setter, bool lenient) const {
  return parse_config(*this, "settings", printable(text), setter, lenient);
}

} // namespace torchnpu_sim::driver
