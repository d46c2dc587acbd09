#include "core/storage.h"

#include <algorithm>

#include "core/allocator.h"
#include "core/device.h"

namespace torchnpu_sim {

void resize_storage(const c10::Storage& storage, std::size_t nbytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  c10::DataPtr data = allocate(index_of(storage.device()), nbytes);
  device_allocator()->copy_data(data.get(), storage.data(), std::min(nbytes, storage.nbytes()));
  storage.set_data_ptr_noswap(std::move(data));
  storage.set_nbytes(nbytes);
}

} // namespace torchnpu_sim
