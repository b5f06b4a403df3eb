#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "devices/files.h"
#include "devices/merge.h"

namespace graphcost {

// A value that its first reader makes. If that fails, the next reader tries again.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& Get(const Make& make) const {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!ready_.load(std::memory_order_relaxed)) value_ = make();
      ready_.store(true, std::memory_order_release);
    }
    return value_;
  }

 private:
  mutable std::atomic<bool> ready_ = false;
  mutable std::mutex mutex_;
  mutable T value_;
};

// Profiles of one kind, by id. It is filled first, and then read by any number of threads.
template <typename Message, typename Profile>
class Shelf {
 public:
  struct Entry {
    std::string id;
    std::string source;  // What messages call it.
    std::string_view builtin_text;
    bool abstract = false;  // An architecture: it can be extended, but not run on.
    const Entry* replaced = nullptr;
    Lazy<Message> message;
    Lazy<std::shared_ptr<const Profile>> profile;

    const Message& Parsed() const {
      return message.Get([&] { return ParseProfile<Message>(builtin_text); });
    }
  };

  Entry& Add(std::string_view id, std::string_view source, bool abstract) {
    Entry& entry = entries_.emplace_back();
    entry.id = id;
    entry.source = source;
    entry.abstract = abstract;
    entry.replaced = std::exchange(by_id_[entry.id], &entry);
    return entry;
  }

  const Entry* Find(std::string_view id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }

  std::vector<std::string_view> Ids(bool with_abstract = false) const {
    std::vector<std::string_view> ids;
    for (const auto& [id, entry] : by_id_) {
      if (with_abstract || !entry->abstract) ids.push_back(id);
    }
    return ids;
  }

  // `entry` with all that it inherits. `parent_of` gives the entry that a message extends, or null.
  template <typename ParentOf>
  static Message Merged(const Entry& entry, const ParentOf& parent_of) {
    Message merged;
    const std::vector<const Entry*> lineage = Lineage(entry, parent_of);
    std::for_each(lineage.rbegin(), lineage.rend(), [&](const Entry* link) {
      InContext([&] { return link->source; }, [&] { Overlay(link->Parsed(), merged); });
      if constexpr (requires { merged.set_architecture(link->id); }) {
        if (link->abstract) merged.set_architecture(link->id);
      }
    });
    return merged;
  }

 private:
  template <typename ParentOf>
  static std::vector<const Entry*> Lineage(const Entry& entry, const ParentOf& parent_of) {
    std::vector<const Entry*> lineage;
    std::vector<std::string_view> ids;
    for (const Entry* link = &entry; link != nullptr;) {
      ids.push_back(link->id);
      Require(std::ranges::count(lineage, link) == 0, "{}: profiles extend each other: {}",
              entry.source, fmt::join(ids, " -> "));
      lineage.push_back(link);
      const Entry* parent =
          InContext([&] { return link->source; }, [&] { return parent_of(link->Parsed()); });
      // To extend one's own id is to extend the profile that one replaces.
      link = parent == link && link->replaced != nullptr ? link->replaced : parent;
    }
    return lineage;
  }

  std::deque<Entry> entries_;
  std::map<std::string_view, const Entry*> by_id_;
};

}  // namespace graphcost
