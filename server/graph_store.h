#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "costmodel/engine/model.h"

namespace graphcost {

// The graphs that a query can name: uploads, which are a cache, and named models, which stay. A
// Model that was handed out outlives its eviction.
class GraphStore {
 public:
  explicit GraphStore(size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Names are given before the store is shared. Any number of threads may call the rest.
  void Name(const std::string& id, const Model& model) { named_.insert_or_assign(id, model); }
  // Names each model in the folder after its file.
  void NameAllIn(const std::filesystem::path& folder);
  const std::map<std::string, Model, std::less<>>& named() const { return named_; }

  // Returns the id of `content`, which must be the model's own. The least recently used make room.
  std::string Keep(const Model& model, const v1::Graph& content);
  // Fails with kNotFound.
  Model Find(std::string_view id);

 private:
  struct Upload {
    std::string id;
    Model model;
    size_t bytes;
  };

  // Marks the upload as the most recently used.
  const Upload* Touch(std::string_view id);

  const size_t capacity_bytes_;
  std::map<std::string, Model, std::less<>> named_;

  std::mutex mutex_;
  std::list<Upload> uploads_;  // Most recently used first.
  std::unordered_map<std::string_view, std::list<Upload>::iterator> by_id_;
  size_t bytes_ = 0;
};

}  // namespace graphcost
