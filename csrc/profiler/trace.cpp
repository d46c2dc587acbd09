// A Kineto plug-in, which gives torch.profiler the device's kernels and a row per stream.

#include "profiler/trace.h"

#include <ActivityType.h>
#include <libkineto.h>
#include <output_base.h>
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>

#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace torchnpu_sim::trace {
namespace {

using libkineto::ActivityType;

struct Record {
  Activity activity;
  std::string name;
  driver::Stream stream;
  std::int64_t start;
  std::int64_t end;
  std::uint64_t correlation;
};

struct Recording {
  std::mutex mutex;
  std::vector<Record> records;
};

Recording& recording() {
  static auto* const instance = new Recording;
  return *instance;
}

/// The profiler's ids of the operators that the thread is in.
thread_local std::vector<std::uint64_t> correlations;

class Session final : public libkineto::IActivityProfilerSession {
 public:
  void start() override {
    detail::enabled = true;
    status_ = libkineto::TraceStatus::RECORDING;
  }

  void stop() override {
    detail::enabled = false;
    const std::scoped_lock lock(recording().mutex);
    records_ = std::exchange(recording().records, {});
    status_ = libkineto::TraceStatus::PROCESSING;
  }

  void pushCorrelationId(std::uint64_t id) override { correlations.push_back(id); }

  void popCorrelationId() override {
    if (!correlations.empty()) {
      correlations.pop_back();
    }
  }

  void processTrace(libkineto::ActivityLogger& logger) override {
    processTrace(logger, [](std::int32_t) { return nullptr; }, 0, 0);
  }

  void processTrace(
      libkineto::ActivityLogger& logger,
      libkineto::getLinkedActivityCallback operator_of,
      std::int64_t start,
      std::int64_t /*end*/) override {
    std::set<std::pair<int, int>> rows;
    for (const Record& record : records_) {
      const auto [device, stream] = record.stream;
      if (rows.emplace(device, stream).second) {
        const std::string name = "NPU " + std::to_string(device);
        logger.handleDeviceInfo(
            {.id = device,
             .sortIndex = libkineto::kExceedMaxPid + device,
             .name = name,
             .label = name},
            start);
        logger.handleResourceInfo(
            {.id = stream,
             .sortIndex = stream,
             .deviceId = device,
             .name = "stream " + std::to_string(stream)},
            start);
      }
      const ActivityType type = record.activity == Activity::Copy ? ActivityType::GPU_MEMCPY
                                                                  : ActivityType::CONCURRENT_KERNEL;
      auto activity =
          std::make_unique<libkineto::GenericTraceActivity>(buffer_->span, type, record.name);
      activity->startTime = record.start;
      activity->endTime = record.end;
      activity->id = static_cast<std::int32_t>(buffer_->activities.size() + 1);
      activity->device = device;
      activity->resource = stream;
      activity->linked = operator_of(static_cast<std::int32_t>(record.correlation));
      activity->addMetadataQuoted("stream", std::to_string(stream));
      logger.handleGenericActivity(*activity);
      buffer_->activities.push_back(std::move(activity));
    }
  }

  std::vector<std::string> errors() override { return {}; }
  // These two serve a single device, so processTrace names the rows itself.
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }
  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override {
    return std::move(buffer_);
  }

 private:
  std::vector<Record> records_;
  std::unique_ptr<libkineto::CpuTraceBuffer> buffer_ =
      std::make_unique<libkineto::CpuTraceBuffer>();
};

class Profiler final : public libkineto::IActivityProfiler {
 public:
  const std::string& name() const override { return name_; }
  const std::set<ActivityType>& availableActivities() const override { return activities_; }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      const std::set<ActivityType>& wanted, const libkineto::Config& /*config*/) override {
    return wanted.contains(ActivityType::CONCURRENT_KERNEL) ? std::make_unique<Session>() : nullptr;
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      std::int64_t /*start_ms*/,
      std::int64_t /*duration_ms*/,
      const std::set<ActivityType>& wanted,
      const libkineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  std::string name_ = "torchnpu_sim";
  std::set<ActivityType> activities_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY};
};

REGISTER_PRIVATEUSE1_PROFILER(Profiler);

} // namespace

std::int64_t now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

void record(Activity activity, std::string_view name, driver::Stream stream, std::int64_t start) {
  Record entry{
      activity,
      std::string(name),
      stream,
      start,
      now(),
      correlations.empty() ? 0 : correlations.back()};
  const std::scoped_lock lock(recording().mutex);
  if (enabled()) {
    recording().records.push_back(std::move(entry));
  }
}

} // namespace torchnpu_sim::trace
