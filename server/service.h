#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/status.h"
#include "base/cancellation.h"
#include "costmodel/engine/engine.h"
#include "server/graph_store.h"

namespace graphcost {

struct ServiceOptions {
  std::vector<std::filesystem::path> device_folders;
  std::filesystem::path model_folder;  // Empty for none.
  size_t cache_bytes = size_t{2} << 30;
  size_t max_file_bytes = size_t{16} << 30;
};

// What a transport knows of one call, apart from its request.
struct CallContext {
  Cancellation cancellation;
};

// The methods of service.proto, free of any transport. Any number of threads may share it.
class Service {
 public:
  using Message = google::protobuf::Message;

  struct Method {
    // Quick methods take microseconds, so a transport may run them on its own threads.
    enum class Cost : bool { kQuick, kLong };

    const google::protobuf::Descriptor* request_type;
    void (*handle)(Service&, const Message& request, Message& reply, const CallContext&);
    Cost cost;
  };

  // The unary method that takes this type. UploadModel's stream goes to a ModelUpload.
  static const Method& MethodFor(const google::protobuf::Descriptor& request_type);

  // Fails if a profile or a model in the folders is bad.
  explicit Service(ServiceOptions options = {});

  // `reply` is empty, and of the method's reply type.
  absl::Status Call(const Message& request, Message& reply, const CallContext& context = {});

  const ServiceOptions& options() const { return options_; }
  const Engine& engine() const { return engine_; }
  GraphStore& graphs() { return graphs_; }

 private:
  ServiceOptions options_;
  Engine engine_;
  GraphStore graphs_;
};

}  // namespace graphcost
