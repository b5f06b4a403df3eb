#include "server/graph_store.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <openssl/sha.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "base/error.h"
#include "base/status.h"
#include "base/suggest.h"
#include "base/text.h"
#include "graphcost/v1/graph.pb.h"

namespace graphcost {
namespace {

namespace fs = std::filesystem;
namespace io = google::protobuf::io;

// What even the smallest loaded graph holds.
constexpr size_t kOverheadBytes = 16 << 10;

std::string IdOf(const v1::Graph& content) {
  std::string bytes;
  {
    io::StringOutputStream sink(&bytes);
    io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    Require(content.SerializeToCodedStream(&stream), "the graph is too large to be a message");
  }
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

bool IsSavedModel(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path / "saved_model.pb", ignored) ||
         fs::exists(path / "saved_model.pbtxt", ignored);
}

// Weights, notes and scripts lie beside models, so a folder's models are told by their endings.
bool LooksLikeModel(const fs::path& path) {
  if (path.filename().string().starts_with('.')) return false;
  if (IsSavedModel(path)) return true;
  constexpr std::string_view kEndings[] = {".json", ".onnx", ".pb", ".pbtxt", ".pt2", ".tflite"};
  return std::ranges::count(kEndings, absl::AsciiStrToLower(path.extension().string())) > 0;
}

}  // namespace

void GraphStore::NameAllIn(const fs::path& folder) {
  // Its other .pb files are not models.
  Require(!IsSavedModel(folder), "{}: this is one SavedModel; name the folder that holds it",
          folder.string());
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(folder, error)) {
    if (LooksLikeModel(path)) Name(AsUtf8(path.filename().string()), Unwrap(Model::FromFile(path)));
  }
  Require(!error, "{}: cannot list this folder of models: {}", folder.string(), error.message());
  Require(!named_.empty(), "{}: this folder holds no models", folder.string());
}

std::string GraphStore::Keep(const Model& model, const v1::Graph& content) {
  std::string id = IdOf(content);
  // A loaded graph is about as large as its message.
  const size_t bytes = content.SpaceUsedLong() + kOverheadBytes;
  if (bytes > capacity_bytes_) {
    Fail(Error::Code::kResourceExhausted,
         "the graph needs {} MiB, and the server keeps {} MiB of uploads; send the graph inline, "
         "or raise the server's --cache-mib",
         (bytes >> 20) + 1, capacity_bytes_ >> 20);
  }
  std::list<Upload> evicted;  // Freed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (Touch(id) != nullptr) return id;
  while (bytes_ + bytes > capacity_bytes_) {
    bytes_ -= uploads_.back().bytes;
    by_id_.erase(uploads_.back().id);
    evicted.splice(evicted.end(), uploads_, std::prev(uploads_.end()));
  }
  uploads_.push_front({id, model, bytes});
  by_id_.emplace(uploads_.front().id, uploads_.begin());
  bytes_ += bytes;
  return id;
}

Model GraphStore::Find(std::string_view id) {
  if (const auto found = named_.find(id); found != named_.end()) return found->second;
  {
    const std::lock_guard lock(mutex_);
    if (const Upload* upload = Touch(id)) return upload->model;
  }
  constexpr size_t kIdSize = size_t{2} * SHA256_DIGEST_LENGTH;
  if (id.size() == kIdSize) {
    Fail(Error::Code::kNotFound,
         "this server holds no graph {}; upload it again, or send it inline", id);
  }
  std::vector<std::string_view> names;
  names.reserve(named_.size());
  for (const auto& [name, model] : named_) names.push_back(name);
  id = id.substr(0, 4 * kIdSize);
  Fail(Error::Code::kNotFound, "this server holds no model '{}'{}", id, Suggest(id, names));
}

const GraphStore::Upload* GraphStore::Touch(std::string_view id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return nullptr;
  uploads_.splice(uploads_.begin(), uploads_, found->second);
  return &uploads_.front();
}

}  // namespace graphcost
