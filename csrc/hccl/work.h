#pragma once

#include <algorithm>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <utility>

#include "device/device.h"
#include "device/synchronize.h"
#include "hccl/call.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim::hccl {

/// The handle of one call, or of a coalesced batch.
///
/// On a chip, a wait only makes the current stream wait, and that is all the clocks are told.
/// Here it also blocks the host, because the next kernel will run at once.
class Work final : public c10d::Work {
 public:
  Work(int rank, c10d::OpType type) : c10d::Work(rank, type) {}

  void add(Started call) {
    results_.insert(results_.end(), call.results.begin(), call.results.end());
    (call.deferred != nullptr ? deferred_ : calls_).push_back(std::move(call));
  }

  bool wait(std::chrono::milliseconds timeout = kNoTimeout) override {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    for (const Started& call : calls_) {
      TORCH_CHECK_WITH(
          DistBackendError,
          timeout <= kNoTimeout ||
              call.work->done().wait_until(deadline) == std::future_status::ready,
          c10::str("hccl: the work did not finish within ", timeout.count(), " ms."));
    }
    finish();
    for (const Started& call : deferred_) {
      wait_for_deferred(driver::selection.stream(call.stream.device), call.deferred);
      if (opType_ == c10d::OpType::BARRIER) {
        wait_for_device(call.stream.device);
      }
    }
    for (const Started& call : calls_) {
      stream_wait(driver::selection.stream(call.stream.device), call.clock);
      if (opType_ == c10d::OpType::BARRIER) {
        end_barrier(call.stream.device);
      }
    }
    if (const std::exception_ptr failure = exception()) {
      std::rethrow_exception(failure);
    }
    return true;
  }

  void synchronize() override { wait(); }
  void blockCurrentStream() override { wait(); }

  /// As with an event, a query that finds the work finished tells the host as much as a wait.
  bool isCompleted() override {
    if (!std::ranges::all_of(deferred_, has_run) ||
        !std::ranges::all_of(calls_, [](const Started& call) { return call.work->is_over(); })) {
      return false;
    }
    for (const Started& call : calls_) {
      wait_for(call.clock);
      report_order(call);
    }
    return true;
  }

  bool isSuccess() const override { return !exception(); }

  std::exception_ptr exception() const override {
    for (const Started& call : calls_) {
      if (std::exception_ptr failure = call.work->failure()) {
        return failure;
      }
    }
    return nullptr;
  }

  int sourceRank() const override {
    return opType_ == c10d::OpType::RECV
               ? (calls_.empty() ? deferred_ : calls_).front().receipt->source.load()
               : c10d::Work::sourceRank();
  }

  Tensors result() override { return results_; }

  /// A chip's future is complete from the start, and makes its users wait for the call's
  /// stream. So is this one, at the price of blocking here: callbacks then run on the caller's
  /// thread, and the collectives that they start come in the same order on every rank.
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    finish();
    std::vector<c10::Device> devices;
    std::vector<c10::Stream> streams;
    // The future records one event for each device, so one stream must stand for all its calls.
    const auto stream_for = [&](const Started& call) {
      const auto known = std::ranges::find(streams, npu(call.stream.device), &c10::Stream::device);
      if (known != streams.end()) {
        return from_c10(*known);
      }
      devices.push_back(npu(call.stream.device));
      return from_c10(streams.emplace_back(to_c10(call.stream)));
    };
    for (const Started& call : deferred_) {
      wait_for_deferred(stream_for(call), call.deferred);
    }
    for (const Started& call : calls_) {
      stream_wait(stream_for(call), call.clock);
    }
    auto future = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(), devices);
    if (const std::exception_ptr failure = exception()) {
      future->setError(failure);
    } else {
      const c10::MultiStreamGuard on_their_streams(streams);
      future->markCompleted(result());
    }
    return future;
  }

 private:
  static bool has_run(const Started& call) {
    const std::shared_ptr<BackgroundWork>& work = call.deferred->work;
    return query("Work.is_completed", *call.deferred->end) && (work == nullptr || work->is_over());
  }

  /// torch_npu's barrier synchronises the device. Only the clocks are told so: really waiting
  /// for a receive that is still open could hang.
  static void end_barrier(int device) {
    wait_for(driver::Driver::get().timeline().clock_of_device(device));
    report_synchronization("hccl::barrier", "a barrier makes the host wait");
  }

  /// Left until the program asks for the message, so that the finding has the program's line.
  static void report_order(const Started& call) {
    if (call.receipt != nullptr && call.receipt->out_of_order.exchange(false)) {
      report_divergence(
          "hccl::recv",
          "a chip ignores tags and matches messages in order, so this receive would get another "
          "message. Send and receive in the same order");
    }
  }

  void finish() {
    for (const Started& call : calls_) {
      call.work->finish();
      report_order(call);
    }
  }

  std::vector<Started> calls_;
  std::vector<Started> deferred_; // see Note [Deferred work]
  Tensors results_;
};

} // namespace torchnpu_sim::hccl
