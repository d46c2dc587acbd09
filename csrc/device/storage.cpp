#include "device/storage.h"

#include <algorithm>

#include "device/allocator.h"
#include "device/device.h"
#include "device/synchronize.h"

namespace torchnpu_sim {

void resize_storage(const c10::Storage& storage, std::size_t nbytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const int device = index_of(storage.device());
  c10::DataPtr data = allocate(device, nbytes);
  const std::size_t kept = std::min(nbytes, storage.nbytes());
  if (auto* detector = driver::Driver::race_detector(); detector != nullptr && kept > 0) {
    const driver::Stamp stamp = detector->launch(driver::selection.stream(device));
    const auto note = [&](const c10::DataPtr& pointer, bool writes) {
      const driver::Region region(reinterpret_cast<driver::Address>(pointer.get()), kept);
      refuse_race(detector->access(
          *block_of(pointer), {region, writes, stamp, "resize_", &driver::current_call_site()}));
    };
    note(storage.data_ptr(), /*writes=*/false);
    note(data, /*writes=*/true);
  }
  device_allocator()->copy_data(data.get(), storage.data(), kept);
  storage.set_data_ptr_noswap(std::move(data));
  storage.set_nbytes(nbytes);
}

} // namespace torchnpu_sim
