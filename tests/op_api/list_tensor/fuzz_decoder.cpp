// `make fuzz`: the input is a ListTensor, and everything that it describes is read and written.
// ASan reports any access outside the two allocations of a small device.

#include <torchnpu_sim/list_tensor_desc.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace {

// Small numbers, so that mutations find them.
constexpr uint64_t kDataAddress = 0x100;
constexpr uint64_t kListAddress = 0x1000;

class SmallDevice final : public torchnpu_sim::GlobalMemory {
 public:
  explicit SmallDevice(std::span<const std::byte> list) : list_(list.begin(), list.end()) {}

  std::span<const std::byte> read(uint64_t address, std::size_t nbytes) override {
    return write(address, nbytes);
  }
  std::span<std::byte> write(uint64_t address, std::size_t nbytes) override {
    std::vector<std::byte>& block = address < kListAddress ? data_ : list_;
    const uint64_t offset = address - (address < kListAddress ? kDataAddress : kListAddress);
    if (offset > block.size() || nbytes > block.size() - offset) {
      throw torchnpu_sim::KernelError("not in an allocation");
    }
    return {block.data() + offset, nbytes};
  }

 private:
  std::vector<std::byte> list_;
  std::vector<std::byte> data_ = std::vector<std::byte>(256);
};

void use_tensor(const AscendC::ListTensorDesc& list, uint32_t index) {
  uint64_t shape[4];
  AscendC::TensorDesc<int32_t> desc;
  desc.SetShapeAddr(shape);
  list.GetDesc(desc, index);
  int64_t elements = 1; // signed, so that UBSan reports an overflow
  for (uint32_t axis = 0; axis < desc.GetDim(); ++axis) {
    elements *= static_cast<int64_t>(desc.GetShape(axis));
  }
  const AscendC::GlobalTensor<int32_t> data = desc.GetDataObj();
  if (std::ssize(data.Read()) != elements) {
    std::abort();
  }
  std::ranges::fill(data.Write(), -1); // which may be the list itself
  data[1].SetValue(1, data.GetValue(0));
}

template <class Call>
void unless_refused(Call call) {
  try {
    call();
  } catch (const torchnpu_sim::KernelError&) { // NOLINT(bugprone-empty-catch)
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* input, std::size_t size) {
  // On the host, only the length protects what follows the list.
  unless_refused([&] { AscendC::ListTensorDesc(const_cast<uint8_t*>(input), size); });

  SmallDevice device(std::as_bytes(std::span(input, size)));
  AscendC::ListTensorDesc list;
  unless_refused([&] { list.Init(reinterpret_cast<void*>(kListAddress)); });
  for (uint32_t index = 0; index <= list.GetSize(); ++index) {
    unless_refused([&] { use_tensor(list, index); });
  }
  return 0;
}
