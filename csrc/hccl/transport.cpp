#include "hccl/transport.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace torchnpu_sim::hccl {
namespace {

using WorkPtr = c10::intrusive_ptr<c10d::Work>;

// Gloo's tags. The lower half carries the headers of the user's messages; each header names the
// tag of its data, in the upper half.
constexpr int kUserTags = 0x4000'0000;
constexpr int kCollectiveTag = kUserTags;
constexpr int kFirstDataTag = kCollectiveTag + 1;
constexpr unsigned kDataTags = kUserTags - 1;

struct Header {
  std::uint64_t nbytes;
  std::int64_t data_tag;
  std::uint64_t place; // among the sender's messages to this rank
};

Header& header_in(const at::Tensor& bytes) {
  return *static_cast<Header*>(bytes.data_ptr());
}

at::Tensor zero_bytes(std::size_t count) {
  return at::zeros({static_cast<std::int64_t>(count)}, at::kByte);
}

std::size_t nbytes_of(const at::Tensor& message) {
  return message.defined() ? message.nbytes() : 0;
}

bool overlap(const at::Tensor& a, const at::Tensor& b) {
  if (nbytes_of(a) == 0 || nbytes_of(b) == 0) {
    return false;
  }
  const auto start_a = reinterpret_cast<std::uintptr_t>(a.const_data_ptr());
  const auto start_b = reinterpret_cast<std::uintptr_t>(b.const_data_ptr());
  return start_a < start_b + b.nbytes() && start_b < start_a + a.nbytes();
}

/// What one rank is about to do: the step's name, and the bytes to and from each rank.
class Intent {
 public:
  explicit Intent(int ranks)
      : ranks_(ranks), bytes_(zero_bytes(kNameBytes + sizeof(std::uint64_t) * 2 * ranks)) {}

  const at::Tensor& bytes() const { return bytes_; }
  std::string_view name() const { return {text(), strnlen(text(), kNameBytes)}; }
  void set_name(std::string_view name) const { name.copy(text(), kNameBytes); }
  std::uint64_t& sends_to(int rank) const { return counts()[rank]; }
  std::uint64_t& expects_from(int rank) const { return counts()[ranks_ + rank]; }

 private:
  static constexpr std::size_t kNameBytes = 96;

  char* text() const { return static_cast<char*>(bytes_.data_ptr()); }
  std::uint64_t* counts() const { return reinterpret_cast<std::uint64_t*>(text() + kNameBytes); }

  int ranks_;
  at::Tensor bytes_;
};

void check_sizes_match(
    std::string_view name, int sender, std::size_t sent, int receiver, std::size_t expected) {
  TORCH_CHECK_WITH(
      DistBackendError,
      sent == expected,
      c10::str("hccl: the ranks disagree in ", name, ": rank ", sender, " sends ", sent, " bytes"),
      c10::str(" to rank ", receiver, ", which expects ", expected, "."));
}

/// Left to themselves, Gloo's messages would keep the timeout that the group began with.
std::chrono::milliseconds timeout_of(c10d::Backend& gloo) {
  return gloo.getBackendOptions()->timeout;
}

WorkPtr post_send(c10d::Backend& gloo, const at::Tensor& data, int peer, int tag) {
  std::vector tensors{data};
  return gloo.send(tensors, peer, tag);
}

WorkPtr post_receive(c10d::Backend& gloo, const at::Tensor& data, int peer, int tag) {
  std::vector tensors{data};
  return peer == Transport::kAnyRank ? gloo.recvAnysource(tensors, tag)
                                     : gloo.recv(tensors, peer, tag);
}

} // namespace

void Transport::with_peer(std::string_view name, int peer, c10::function_ref<void()> part) const {
  try {
    part();
  } catch (const std::exception& error) {
    C10_THROW_ERROR(
        DistBackendError,
        c10::str(
            c10::str("hccl: ", name, " failed on rank ", rank(), " of ", size(), ": "),
            peer == kAnyRank ? "another rank" : c10::str("rank ", peer),
            " has exited, or did not take part within the timeout.\nGloo reports: ",
            c10::GetExceptionString(error)));
  }
}

void Transport::trade(const Step& step, const ByRank& sends, const ByRank& receives) {
  // A failure must not end this early: Gloo may still be using the other buffers.
  std::exception_ptr failure;
  const auto attempt = [&](int peer, c10::function_ref<void()> part) {
    try {
      with_peer(step.name, peer, part);
    } catch (const c10::DistBackendError&) {
      failure = failure ? failure : std::current_exception();
    }
  };
  std::vector<std::pair<int, WorkPtr>> posted;
  const auto post_all = [&](const ByRank& messages, auto post) {
    for (int peer = 0; peer < size(); ++peer) {
      if (peer != rank() && nbytes_of(messages[peer]) > 0) {
        attempt(peer, [&] {
          posted.emplace_back(peer, post(*gloo_, messages[peer], peer, kCollectiveTag));
        });
      }
    }
  };
  post_all(receives, post_receive);
  post_all(sends, post_send);
  const auto timeout = step.timeout == c10d::kUnsetTimeout ? timeout_of(*gloo_) : step.timeout;
  for (const auto& message : posted) {
    attempt(message.first, [&] { message.second->wait(timeout); });
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void Transport::agree(const Step& step, const ByRank& sends, const ByRank& receives) {
  std::vector<Intent> intents;
  ByRank buffers;
  for (int peer = 0; peer < size(); ++peer) {
    buffers.push_back(intents.emplace_back(size()).bytes());
  }
  const Intent& own = intents[rank()];
  own.set_name(step.name);
  for (int peer = 0; peer < size(); ++peer) {
    own.sends_to(peer) = nbytes_of(sends[peer]);
    own.expects_from(peer) = nbytes_of(receives[peer]);
  }
  trade(step, ByRank(size(), own.bytes()), buffers);

  // Every rank checks every pair, so that all fail together and the group stays usable.
  for (int peer = 1; peer < size(); ++peer) {
    TORCH_CHECK_WITH(
        DistBackendError,
        intents[peer].name() == intents[0].name(),
        c10::str("hccl: the ranks disagree: rank 0 calls ", intents[0].name()),
        c10::str(", but rank ", peer, " calls ", intents[peer].name(), "."));
  }
  for (int from = 0; from < size(); ++from) {
    for (int to = 0; to < size(); ++to) {
      check_sizes_match(
          step.name, from, intents[from].sends_to(to), to, intents[to].expects_from(from));
    }
  }
}

void Transport::exchange(const Step& step, ByRank sends, const ByRank& receives) {
  if (is_mirrored()) {
    mirror_exchange(sends[rank()], receives);
    return;
  }
  agree(step, sends, receives);
  const at::Tensor& kept = receives[rank()];
  for (at::Tensor& message : sends) {
    const auto overwrites = [&](const at::Tensor& target) {
      return &target != &kept && overlap(message, target); // `kept` is written last
    };
    if (std::ranges::any_of(receives, overwrites)) {
      message = message.clone();
    }
  }
  trade(step, sends, receives);
  if (nbytes_of(kept) > 0 && kept.data_ptr() != sends[rank()].data_ptr()) {
    std::memmove(kept.data_ptr(), sends[rank()].data_ptr(), kept.nbytes());
  }
}

void Transport::all_reduce(const Step& step, const at::Tensor& values, const Reduction& reduction) {
  const std::string name = c10::str(step.name, " (", reduction.describe(values.numel()), ")");
  if (!is_mirrored()) {
    agree({name, step.timeout}, ByRank(size()), ByRank(size()));
  }
  reduction.apply(values, size(), [&](const at::Tensor& tensor, Reduction::Op op) {
    // Gloo's thread drops its tensors a moment after the wait, so they must own no device memory.
    std::vector borrowed{at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.options())};
    c10d::AllreduceOptions options;
    options.reduceOp = op;
    options.timeout = step.timeout;
    with_peer(name, kAnyRank, [&] { gloo_->allreduce(borrowed, options)->wait(); });
  });
}

Task Transport::send(at::Tensor data, int peer, int tag) {
  const int data_tag = kFirstDataTag + static_cast<int>(sends_++ % kDataTags);
  const at::Tensor header = zero_bytes(sizeof(Header));
  header_in(header) = {data.nbytes(), data_tag, sent_to_[peer]++};
  WorkPtr announced;
  with_peer("send", peer, [&] { announced = post_send(*gloo_, header, peer, tag % kUserTags); });
  return [self = shared_from_this(), data = std::move(data), announced, peer, data_tag] {
    self->with_peer("send", peer, [&] {
      announced->wait(timeout_of(*self->gloo_));
      post_send(*self->gloo_, data, peer, data_tag)->wait(timeout_of(*self->gloo_));
    });
  };
}

Task Transport::receive(at::Tensor data, std::shared_ptr<Receipt> receipt, int tag) {
  const int peer = receipt->source;
  const std::uint64_t place = peer != kAnyRank ? asked_of_[peer]++ : 0;
  const at::Tensor header = zero_bytes(sizeof(Header));
  WorkPtr announced;
  with_peer("recv", peer, [&] { announced = post_receive(*gloo_, header, peer, tag % kUserTags); });
  return [self = shared_from_this(),
          data = std::move(data),
          receipt = std::move(receipt),
          peer,
          place,
          header,
          announced] {
    const Header& sent = header_in(header);
    self->with_peer("recv", peer, [&] {
      announced->wait(timeout_of(*self->gloo_));
      if (peer == kAnyRank) {
        receipt->source = announced->sourceRank();
        ++self->asked_of_[receipt->source];
      } else {
        receipt->out_of_order = sent.place != place;
      }
      // A message of the wrong size is taken too, so that its sender can go on.
      const at::Tensor target = sent.nbytes == data.nbytes() ? data : zero_bytes(sent.nbytes);
      post_receive(*self->gloo_, target, receipt->source, static_cast<int>(sent.data_tag))
          ->wait(timeout_of(*self->gloo_));
    });
    check_sizes_match("recv", receipt->source, sent.nbytes, self->rank(), data.nbytes());
  };
}

} // namespace torchnpu_sim::hccl
