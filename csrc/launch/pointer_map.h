#pragma once

#include <c10/util/SmallVector.h>

#include <memory>
#include <unordered_map>
#include <utility>

namespace torchnpu_sim {

/// Values by pointer identity. Nearly every launch has a handful, which cost no allocation;
/// a foreach operator has thousands, which must not cost a search each.
template <class Value>
class PointerMap {
 public:
  Value* find(const void* key) {
    if (index_ != nullptr) {
      const auto position = index_->find(key);
      return position != index_->end() ? &entries_[position->second].second : nullptr;
    }
    for (auto& [other, value] : entries_) {
      if (other == key) {
        return &value;
      }
    }
    return nullptr;
  }

  /// `key` must be new. The result is valid until the next insertion.
  Value& insert(const void* key, Value value) {
    entries_.emplace_back(key, std::move(value));
    if (entries_.size() > kMostSearched) {
      if (index_ == nullptr) {
        index_ = std::make_unique<std::unordered_map<const void*, std::size_t>>();
      }
      for (std::size_t i = index_->size(); i < entries_.size(); ++i) {
        index_->emplace(entries_[i].first, i);
      }
    }
    return entries_.back().second;
  }

  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }

 private:
  static constexpr std::size_t kMostSearched = 32;

  c10::SmallVector<std::pair<const void*, Value>, 6> entries_;
  std::unique_ptr<std::unordered_map<const void*, std::size_t>> index_;
};

} // namespace torchnpu_sim
