#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graphcost/v1/service.pb.h"

namespace grpc {
class Channel;
}

namespace graphcost {

struct ClientOptions {
  // The deadline of each call.
  std::chrono::milliseconds timeout = std::chrono::minutes(1);
  std::chrono::milliseconds upload_timeout = std::chrono::minutes(30);
};

// A connection to a graphcost-server. Calls block, and any number of threads may make them.
class Client {
 public:
  using Message = google::protobuf::Message;

  // `address` is "HOST:PORT". The first call connects.
  explicit Client(std::string address, ClientOptions options = {});

  // From all pages.
  absl::StatusOr<std::vector<v1::DeviceSummary>> ListDevices() const;
  absl::StatusOr<v1::Device> GetDevice(const std::string& name) const;

  // Streams the file, a piece at a time. Keep the result to ask about the model.
  absl::StatusOr<v1::StoredGraph> UploadModel(const std::filesystem::path& path) const;
  absl::StatusOr<v1::StoredGraph> UploadGraph(v1::Graph graph) const;
  // An upload, or a model that the server was started with.
  absl::StatusOr<v1::StoredGraph> GetGraph(const std::string& id) const;

  absl::StatusOr<v1::Estimate> EstimateOp(const v1::EstimateOpRequest& request) const {
    return Ask<v1::Estimate>(request);
  }

  // These fill in the request's `graph`. They send its id, and if the server has lost the graph,
  // its content.
  absl::StatusOr<v1::Estimate> EstimateGraph(const v1::StoredGraph& graph,
                                             v1::EstimateGraphRequest request) const {
    return AskAbout<v1::Estimate>(graph, request);
  }
  absl::StatusOr<v1::Comparison> Compare(const v1::StoredGraph& graph,
                                         v1::CompareRequest request) const {
    return AskAbout<v1::Comparison>(graph, request);
  }
  absl::StatusOr<v1::Optimization> Optimize(const v1::StoredGraph& graph,
                                            v1::OptimizeRequest request) const {
    return AskAbout<v1::Optimization>(graph, request);
  }
  absl::StatusOr<v1::Support> Check(const v1::StoredGraph& graph, v1::CheckRequest request) const {
    return AskAbout<v1::Support>(graph, request);
  }

  // Calls whichever unary method takes this request.
  absl::Status Call(const Message& request, Message& reply) const;

 private:
  using Deadline = std::chrono::system_clock::time_point;

  template <typename Reply>
  absl::StatusOr<Reply> Ask(const Message& request) const {
    Reply reply;
    absl::Status status = Call(request, reply);
    if (!status.ok()) return status;
    return reply;
  }

  template <typename Reply, typename Request>
  absl::StatusOr<Reply> AskAbout(const v1::StoredGraph& graph, Request& request) const {
    Reply reply;
    absl::Status status = CallAbout(graph, *request.mutable_graph(), request, reply);
    if (!status.ok()) return status;
    return reply;
  }

  // `source` is part of `request`.
  absl::Status CallAbout(const v1::StoredGraph& graph, v1::GraphSource& source,
                         const Message& request, Message& reply) const;
  absl::Status CallBy(Deadline deadline, const Message& request, Message& reply) const;

  std::string address_;
  ClientOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace graphcost
