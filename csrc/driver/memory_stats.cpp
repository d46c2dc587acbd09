#include "driver/memory_stats.h"

#include <iomanip>
#include <sstream>

namespace torchnpu_sim::driver {

std::string format_size(std::size_t nbytes) {
  if (nbytes <= 1024) {
    return std::to_string(nbytes) + " bytes";
  }
  constexpr std::array kUnits{" KiB", " MiB", " GiB"};
  std::size_t unit = 0;
  double amount = static_cast<double>(nbytes) / 1024;
  for (; amount > 1024 && unit + 1 < kUnits.size(); ++unit) {
    amount /= 1024;
  }
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << amount << kUnits[unit];
  return text.str();
}

} // namespace torchnpu_sim::driver
