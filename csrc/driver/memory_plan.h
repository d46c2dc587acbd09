// What a plan learns of one device's memory.
//
// Note [Going on past the limit]
// A plan must say how much a job needs that does not fit. Were the limit simply lifted, the cache
// would never be freed, and the figure would be far too high. So the allocator first does all that
// it does on a full card, and only then borrows exactly what is missing. From there on it behaves
// as on a card that is that much larger. The card's size, which programs may ask for, stays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "driver/address_range.h"

namespace torchnpu_sim::driver {

/// Every member may be called from any thread.
class MemoryPlan {
 public:
  /// The life of one block. Its times count the device's allocations and frees.
  struct Life {
    std::int64_t size;
    std::int64_t born;
    std::int64_t died = -1;
    std::int64_t reserved; // by the allocator, at the birth
    std::int64_t origin = -1;
    std::int64_t marks = 0;
  };
  /// The moment of the greatest need, which includes what is `outside` the allocator.
  struct Need {
    std::int64_t time = 0;
    std::size_t bytes = 0;
    std::size_t outside = 0;
  };
  /// The state in which the card ran out for the first time.
  struct Shortage {
    std::int64_t time;
    std::size_t asked; // 0 if it ran out for memory outside the allocator
    std::size_t allocated;
    std::size_t reserved;
  };
  struct Record {
    std::vector<Life> lives;
    Need need;
    std::optional<Shortage> shortage;
    std::int64_t time = 0;
  };

  /// The one mark that the simulator sets itself: a collective has used the block.
  static constexpr std::int64_t kCommunicated = 1;

  // The allocator calls these.
  void allocated(Address address, std::size_t size, std::size_t reserved);
  void freed(Address address);
  void needs(std::size_t inside, std::size_t outside);
  void ran_out(std::size_t asked, std::size_t allocated, std::size_t reserved);

  // These take the address of a live block. What an origin or a mark means is up to the caller.
  void set_origin(Address address, std::int64_t origin);
  void mark(Address address, std::int64_t marks);

  /// True once, after the card has run out.
  bool take_news_of_shortage();
  std::int64_t time() const;
  Record record() const;

 private:
  mutable std::mutex mutex_;
  Record record_;
  std::unordered_map<Address, std::size_t> living_; // positions in `record_.lives`
  bool has_news_ = false;
};

} // namespace torchnpu_sim::driver
