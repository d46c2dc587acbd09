#include "driver/race_detector.h"

#include <algorithm>

namespace torchnpu_sim::driver {
namespace {

constexpr std::size_t kMostAccessesPerBlock = 256;
constexpr std::size_t kMostLeftovers = 1024;

std::string name_of(Stream stream) {
  const std::string device = " of npu:" + std::to_string(stream.device);
  if (stream.id == kDefaultStream) {
    return "the default stream" + device;
  }
  if (stream.id >= kFirstGraphStream) {
    return "graph stream " + std::to_string(stream.id - kFirstGraphStream) + device;
  }
  if (stream.id >= kFirstHcclStream) {
    return "hccl stream " + std::to_string(stream.id - kFirstHcclStream) + device;
  }
  return "stream " + std::to_string(stream.id) + device;
}

std::string line_for(const Access& access) {
  return std::string(access.op) + (access.writes ? " writes on " : " reads on ") +
         name_of(access.stamp.stream) + " at " + access.site->str();
}

bool conflict(const Access& a, const Access& b) {
  return (a.writes || b.writes) && a.region.overlaps(b.region);
}

/// Folds the oldest access into a like one that adjoins it, or else forgets it.
void drop_oldest(std::vector<Access>& accesses) {
  Access& oldest = accesses.front();
  const auto neighbour = std::find_if(accesses.begin() + 1, accesses.end(), [&](const Access& a) {
    return a.writes == oldest.writes && a.stamp.stream == oldest.stamp.stream &&
           oldest.region.absorb(a.region);
  });
  accesses.erase(neighbour != accesses.end() ? neighbour : accesses.begin());
}

} // namespace

std::string Race::describe() const {
  const std::string first = name_of(earlier.stamp.stream);
  const std::string second = name_of(later.stamp.stream);
  const std::string accesses =
      "\n  earlier: " + line_for(earlier) + "\n  later:   " + line_for(later) + "\n";
  if (cause == Cause::MissingRecordStream) {
    return "The memory of a freed tensor was reused while " + first + " may still use it." +
           accesses + "Missing: tensor.record_stream(stream) for " + first +
           ", or a wait for that stream before the tensor is freed.";
  }
  const bool collective = std::string_view(earlier.op).starts_with("hccl::");
  const std::string reuse =
      cause == Cause::MissingWaitAfterReuse ? ", which a freed tensor held before." : ".";
  return "Two streams race on the same bytes" + reuse + accesses + "Missing: " + second +
         " must wait for " + first +
         (collective ? ", with work.wait()." : ", with wait_stream or wait_event.");
}

Stamp RaceDetector::launch(Stream stream) {
  const std::scoped_lock lock(mutex_);
  clock(stream).merge(host_);
  return clock(stream).advance(stream);
}

bool RaceDetector::finished_for(Stream stream, const Stamp& stamp) {
  return clock(stream).covers(stamp) || host_.covers(stamp);
}

std::optional<Race> RaceDetector::access(const Block& block, Access access) {
  const std::scoped_lock lock(mutex_);
  const Stream stream = access.stamp.stream;
  std::erase_if(by_others_, [&](const Leftover& left) {
    return finished_for(left.owner, left.access.stamp);
  });
  if (auto earlier = take_conflicting(by_others_, block, access)) {
    return Race{std::move(*earlier), std::move(access), Race::Cause::MissingRecordStream};
  }
  std::vector<Access>& accesses = histories_[&owner_of_bytes(block)].accesses;
  for (const Access& earlier : accesses) {
    if (!finished_for(stream, earlier.stamp) && conflict(earlier, access)) {
      return Race{earlier, std::move(access), Race::Cause::MissingWait};
    }
  }
  if (stream != block.segment->stream) {
    if (auto earlier = take_conflicting(by_owner_, block, access)) {
      return Race{std::move(*earlier), std::move(access), Race::Cause::MissingWaitAfterReuse};
    }
  }
  // Whatever would race with one of these races with the new access too. But another stream's read
  // may prove harmless, as that of an abandoned copy does, so it stands only for its own repeats.
  const bool is_owner = stream == block.segment->stream;
  std::erase_if(accesses, [&](const Access& earlier) {
    const bool repeats = earlier.op == access.op && earlier.site == access.site;
    return host_.covers(earlier.stamp) ||
           ((access.writes || (!earlier.writes && (is_owner || repeats))) &&
            clock(stream).covers(earlier.stamp) && access.region.surely_contains(earlier.region));
  });
  accesses.push_back(std::move(access));
  if (accesses.size() > kMostAccessesPerBlock) {
    drop_oldest(accesses);
  }
  return std::nullopt;
}

std::optional<Access> RaceDetector::take_conflicting(
    std::deque<Leftover>& leftovers, const Block& block, const Access& access) {
  const auto hit = std::ranges::find_if(leftovers, [&](const Leftover& left) {
    return left.owner == block.segment->stream && left.segment_serial == block.segment->serial &&
           !finished_for(access.stamp.stream, left.access.stamp) && conflict(left.access, access);
  });
  if (hit == leftovers.end()) {
    return std::nullopt;
  }
  Access earlier = std::move(hit->access);
  leftovers.erase(hit); // told once, or it would fail every later user of these bytes
  return earlier;
}

void RaceDetector::record_stream(const Block& block, Stream stream) {
  const std::scoped_lock lock(mutex_);
  std::vector<Stream>& streams = histories_[&block].recorded_streams;
  if (std::ranges::find(streams, stream) == streams.end()) {
    streams.push_back(stream);
  }
}

void RaceDetector::on_free(const Block& block) {
  const std::scoped_lock lock(mutex_);
  const auto entry = histories_.extract(&block);
  if (entry.empty()) {
    return;
  }
  auto& [accesses, recorded_streams] = entry.mapped();
  const Stream owner = block.segment->stream;
  for (Access& access : accesses) {
    const auto waits_for_it = [&](Stream stream) { return finished_for(stream, access.stamp); };
    if (std::ranges::none_of(recorded_streams, waits_for_it)) {
      std::deque<Leftover>& leftovers = waits_for_it(owner) ? by_owner_ : by_others_;
      leftovers.push_back({std::move(access), owner, block.segment->serial});
      if (leftovers.size() > kMostLeftovers) {
        leftovers.pop_front();
      }
    }
  }
}

std::optional<Race> RaceDetector::pinned_access(Access access) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pinned_, [&](const Access& earlier) { return host_.covers(earlier.stamp); });
  for (const Access& earlier : pinned_) {
    if (!finished_for(access.stamp.stream, earlier.stamp) && conflict(earlier, access)) {
      return Race{earlier, std::move(access), Race::Cause::MissingWait};
    }
  }
  pinned_.push_back(std::move(access));
  if (pinned_.size() > kMostLeftovers) {
    pinned_.pop_front();
  }
  return std::nullopt;
}

void RaceDetector::on_pinned_free(const Region& region) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pinned_, [&](const Access& access) { return region.overlaps(access.region); });
}

} // namespace torchnpu_sim::driver
