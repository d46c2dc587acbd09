#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "driver/block.h"
#include "driver/findings.h"
#include "driver/region.h"
#include "driver/timeline.h"

namespace torchnpu_sim::driver {

/// One kernel's use of some bytes.
struct Access {
  Region region;
  bool writes;
  Stamp stamp;
  const char* op; // lives for ever
  const CallSite* site;
};

/// Two accesses to the same bytes, one of them writing, that nothing puts in order.
struct Race {
  Access earlier;
  Access later;
  enum class Cause : std::uint8_t {
    MissingWait,
    MissingWaitAfterReuse, // the earlier access was to a tensor that has been freed since
    MissingRecordStream,   // likewise, and not on the stream that the block belongs to
  } cause;

  /// Both operators with their streams and lines, and the wait that is missing.
  std::string describe() const;
};

/// A timeline that stamps every kernel, and checks each access against those before it.
/// Where it must forget, to bound its memory, it can miss a race but never invents one.
/// Every member may be called from any thread.
class RaceDetector : public Timeline {
 public:
  /// Starts a kernel on `stream`, after all that the host has waited for.
  Stamp launch(Stream stream);

  /// Remembers `access`, and returns the race that it completes, if any.
  std::optional<Race> access(const Block& block, Access access);
  /// After this the allocator would wait for `stream` before it reuses the block.
  void record_stream(const Block& block, Stream stream);
  void on_free(const Block& block);

  // The same for the host's pinned memory, whose allocator would wait for every copy.
  std::optional<Race> pinned_access(Access access);
  void on_pinned_free(const Region& region);

 private:
  struct History {
    std::vector<Access> accesses;
    std::vector<Stream> recorded_streams;
  };
  /// An access to a block that has been freed. `owner` is the stream that the block belongs to.
  struct Leftover {
    Access access;
    Stream owner;
    std::uint64_t segment_serial;
  };

  bool finished_for(Stream stream, const Stamp& stamp);
  std::optional<Access> take_conflicting(
      std::deque<Leftover>& leftovers, const Block& block, const Access& access);

  std::unordered_map<const Block*, History> histories_;
  std::deque<Leftover> by_owner_; // or by a stream that it had waited for
  std::deque<Leftover> by_others_;
  std::deque<Access> pinned_;
};

} // namespace torchnpu_sim::driver
