// PyPTO's assemble: writes tiles into a larger tensor at offsets. See docs/operators/assemble.md.
// `offsets` holds those of all items, one item after another.

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty_like.h>
#include <torchnpu_sim/list_tensor.h>

#include <algorithm>
#include <array>
#include <vector>

#include "device/counted_errors.h"
#include "op_api/assemble/tile_copy.h"
#include "op_api/assemble/tile_overlap.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

using torchnpu_sim::Launch;

void check_out(const at::Tensor& out, std::size_t items, at::IntArrayRef offsets) {
  TORCH_CHECK(
      out.is_privateuseone(), "assemble: out must be on an npu, but it is on ", out.device());
  TORCH_CHECK(out.numel() > 0, "assemble: out is empty, with shape ", out.sizes());
  TORCH_CHECK(
      out.numel() <= INT32_MAX, "assemble: out has ", out.numel(), " elements, over INT32_MAX");
  TORCH_CHECK(
      offsets.size() == items * out.dim(),
      "assemble: expected ",
      out.dim(),
      " offsets for each of ",
      items,
      " items, but got ",
      offsets.size());
}

void check_region(
    std::size_t item, at::IntArrayRef sizes, at::IntArrayRef offsets, at::IntArrayRef bounds) {
  for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
    TORCH_CHECK(sizes[axis] > 0, "assemble: item ", item, " is empty, with shape ", sizes);
    TORCH_CHECK(offsets[axis] >= 0, "assemble: item ", item, " has a negative offset: ", offsets);
    TORCH_CHECK(
        sizes[axis] <= bounds[axis] - offsets[axis],
        "assemble: item ",
        item,
        " of shape ",
        sizes,
        " at offsets ",
        offsets,
        " runs past the end of out, of shape ",
        bounds);
  }
}

void check_batch(const at::Tensor& out, at::TensorList inputs, at::IntArrayRef offsets) {
  check_out(out, inputs.size(), offsets);
  const std::int64_t rank = out.dim();
  for (std::size_t item = 0; item < inputs.size(); ++item) {
    const at::Tensor& input = inputs[item];
    const auto require_same = [&](const char* what, const auto& its, const auto& outs) {
      TORCH_CHECK(
          its == outs, "assemble: item ", item, " has ", what, " ", its, ", but out has ", outs);
    };
    require_same("rank", input.dim(), rank);
    require_same("dtype", input.scalar_type(), out.scalar_type());
    if (!torchnpu_sim::is_on(out.device(), input.device(), "npu::assemble")) {
      require_same("device", input.device(), out.device());
    }
    TORCH_CHECK(
        input.numel() <= INT32_MAX,
        "assemble: item ",
        item,
        " has ",
        input.numel(),
        " elements, over INT32_MAX");
    check_region(item, input.sizes(), offsets.slice(item * rank, rank), out.sizes());
  }
}

TileTarget target_of(const at::Tensor& tensor, std::span<std::byte> bytes) {
  return {bytes.data(), tensor.sizes(), tensor.strides(), tensor.itemsize()};
}

/// Copies all of `from` into `to`, which has the same shape.
void copy_whole(const std::byte* from, const std::int64_t* strides, const TileTarget& to) {
  const std::vector<std::int64_t> origin(to.sizes.size(), 0);
  const Tile whole{from, to.sizes.data(), strides, origin.data()};
  write_tiles({&whole, 1}, to);
}

/// The sources of one call as host memory, none of which writing to `out` can change.
class Sources {
 public:
  Sources(
      Launch& launch,
      at::TensorList inputs,
      at::IntArrayRef offsets,
      std::span<const std::byte> out)
      : launch_(launch),
        rank_(inputs[0].dim()),
        item_size_(inputs[0].itemsize()),
        sizes_(offsets.size()),
        strides_(offsets.size()) {
    // A ListTensor has no strides, so it carries the contiguous sources only.
    std::vector<at::Tensor> some;
    const bool all = std::ranges::all_of(inputs, is_contiguous);
    if (!all) {
      std::ranges::copy_if(inputs, std::back_inserter(some), is_contiguous);
    }
    torchnpu_sim::DeviceMemory memory(launch);
    AscendC::ListTensorDesc list;
    if (all || !some.empty()) {
      list.Init(torchnpu_sim::pack_list_tensor(launch, all ? inputs : some).data_ptr());
    }

    tiles_.reserve(inputs.size());
    for (std::uint32_t item = 0, listed = 0; item < inputs.size(); ++item) {
      const std::span<const std::byte> bytes = all || is_contiguous(inputs[item])
                                                   ? from_list(item, list, listed++)
                                                   : from_tensor(item, inputs[item]);
      tiles_.push_back({bytes.data(), sizes(item), strides(item), offsets.data() + item * rank_});
      if (std::less()(bytes.data(), out.data() + out.size()) &&
          std::less()(out.data(), bytes.data() + bytes.size())) {
        set_aside(item, inputs[item]);
      }
    }
  }

  std::span<const Tile> tiles() const { return tiles_; }

 private:
  static bool is_contiguous(const at::Tensor& tensor) { return tensor.is_contiguous(); }
  std::int64_t* sizes(std::size_t item) { return sizes_.data() + item * rank_; }
  std::int64_t* strides(std::size_t item) { return strides_.data() + item * rank_; }

  std::span<const std::byte> from_list(
      std::size_t item, const AscendC::ListTensorDesc& list, std::uint32_t index) {
    AscendC::TensorDesc<std::byte> desc;
    desc.SetShapeAddr(shape_.data(), shape_.size());
    list.GetDesc(desc, index);
    std::int64_t elements = 1;
    for (std::uint32_t axis = rank_; axis-- > 0;) {
      sizes(item)[axis] = static_cast<std::int64_t>(desc.GetShape(axis));
      strides(item)[axis] = elements;
      elements *= sizes(item)[axis];
    }
    AscendC::GlobalTensor<std::byte> data;
    data.SetGlobalBuffer(desc.GetDataPtr(), elements * item_size_);
    return data.Read();
  }

  std::span<const std::byte> from_tensor(std::size_t item, const at::Tensor& input) {
    std::ranges::copy(input.sizes(), sizes(item));
    std::ranges::copy(input.strides(), strides(item));
    return launch_.read(input);
  }

  /// Replaces a source with a copy, in device memory that the launch holds until it ends.
  void set_aside(std::size_t item, const at::Tensor& input) {
    const at::Tensor copy = torchnpu_sim::empty(input.sizes(), input.options());
    const TileTarget target = target_of(copy, launch_.write(copy));
    copy_whole(tiles_[item].data, strides(item), target);
    tiles_[item].data = target.data;
    std::ranges::copy(copy.strides(), strides(item));
  }

  Launch& launch_;
  std::size_t rank_;
  std::size_t item_size_;
  std::vector<std::int64_t> sizes_;
  std::vector<std::int64_t> strides_;
  std::vector<Tile> tiles_;
  std::array<std::uint64_t, torchnpu_sim::kMaxListTensorRank> shape_{};
};

void check_disjoint(std::span<const Tile> tiles, std::size_t rank) {
  if (const auto pair = find_overlap(tiles, rank)) {
    const auto describe = [&](std::size_t item) {
      const at::IntArrayRef sizes(tiles[item].sizes, rank);
      const at::IntArrayRef offsets(tiles[item].offsets, rank);
      return c10::str("item ", item, " (shape ", sizes, " at ", offsets, ")");
    };
    TORCH_CHECK(
        false,
        "assemble: ",
        describe(pair->first),
        " and ",
        describe(pair->second),
        " overlap, which parallel=True forbids; with parallel=False the last write wins");
  }
}

/// Writes a checked batch into `out`. Whatever can fail comes before the first byte is written.
void write_batch(
    Launch& launch,
    const at::Tensor& out,
    at::TensorList inputs,
    at::IntArrayRef offsets,
    bool parallel) {
  if (inputs.empty()) {
    return;
  }
  const auto rank = static_cast<std::size_t>(out.dim());
  const std::span<std::byte> bytes = launch.write_in_parts(out);
  const Sources sources(launch, inputs, offsets, bytes);
  if (parallel) {
    check_disjoint(sources.tiles(), rank);
  }
  for (const Tile& tile : sources.tiles()) {
    launch.will_write(out, {tile.offsets, rank}, {tile.sizes, rank});
  }
  write_tiles(sources.tiles(), target_of(out, bytes));
}

} // namespace

at::Tensor& assemble_(
    at::Tensor& self, at::TensorList inputs, at::IntArrayRef offsets, bool parallel) {
  check_batch(self, inputs, offsets);
  at::assert_no_internal_overlap(self);
  Launch launch("assemble", self.device());
  write_batch(launch, self, inputs, offsets, parallel);
  return self;
}

at::Tensor assemble(
    const at::Tensor& self, at::TensorList inputs, at::IntArrayRef offsets, bool parallel) {
  check_batch(self, inputs, offsets);
  at::Tensor result = at::empty_like(self);
  Launch launch("assemble", self.device());
  copy_whole(
      launch.read(self).data(), self.strides().data(), target_of(result, launch.write(result)));
  write_batch(launch, result, inputs, offsets, parallel);
  return result;
}

/// The gradient of the old `out`, then that of each item. Going from the last item to the first,
/// each takes what is left in its region and leaves zeros.
std::vector<at::Tensor> _assemble_backward(
    const at::Tensor& grad, std::int64_t items, at::IntArrayRef sizes, at::IntArrayRef offsets) {
  TORCH_CHECK(
      items >= 0 && items <= INT32_MAX && sizes.size() == offsets.size(),
      "assemble: the sizes and offsets do not describe ",
      items,
      " items");
  check_out(grad, items, offsets);
  const std::int64_t rank = grad.dim();
  std::vector<at::Tensor> grads{torchnpu_sim::empty(grad.sizes(), grad.options())};
  for (std::int64_t item = 0; item < items; ++item) {
    const at::IntArrayRef shape = sizes.slice(item * rank, rank);
    check_region(item, shape, offsets.slice(item * rank, rank), grad.sizes());
    grads.push_back(torchnpu_sim::empty(shape, grad.options()));
  }

  Launch launch("assemble_backward", grad.device());
  const TileTarget rest = target_of(grads[0], launch.write(grads[0]));
  copy_whole(launch.read(grad).data(), grad.strides().data(), rest);
  const std::array<std::byte, sizeof(c10::complex<double>)> zero{};
  const std::vector<std::int64_t> no_strides(rank, 0);
  for (std::int64_t item = items; item-- > 0;) {
    const at::Tensor& taken = grads[item + 1];
    const Tile zeros{
        zero.data(), taken.sizes().data(), no_strides.data(), offsets.data() + item * rank};
    const std::byte* region = rest.data;
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      region += zeros.offsets[axis] * rest.strides[axis] * rest.item_size;
    }
    copy_whole(region, rest.strides.data(), target_of(taken, launch.write(taken)));
    write_tiles({&zeros, 1}, rest);
  }
  return grads;
}

} // namespace op_api
