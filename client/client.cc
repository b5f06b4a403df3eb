#include "client/client.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/address.h"
#include "base/error.h"
#include "base/status.h"
#include "base/text.h"
#include "graphcost/v1/service.grpc.pb.h"
#include "proto/methods.h"

namespace graphcost {
namespace {

using Clock = std::chrono::system_clock;

constexpr size_t kChunkBytes = 1 << 20;

std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  const absl::StatusOr<Address> parsed = Guarded([&] { return Address::Parse(address); });
  const bool loopback = parsed.ok() && parsed->IsLoopback();
  // gRPC would send even these calls to the proxy that the environment names.
  if (loopback) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

absl::Status FromGrpc(const grpc::Status& status, const std::string& address) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  switch (code) {
    case absl::StatusCode::kUnavailable:
      return {code, fmt::format("cannot reach {}; check that graphcost-server listens there ({})",
                                address, status.error_message())};
    case absl::StatusCode::kDeadlineExceeded:
      return {code, fmt::format("{} did not answer in time; allow a longer timeout", address)};
    default:
      return {code, status.error_message()};
  }
}

absl::Status CannotRead(const std::filesystem::path& path) {
  return {
      errno == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument,
      fmt::format("{}: cannot read it: {}", path.string(), std::generic_category().message(errno))};
}

}  // namespace

Client::Client(std::string address, ClientOptions options)
    : address_(std::move(address)), options_(options), channel_(Connect(address_)) {}

absl::StatusOr<std::vector<v1::DeviceSummary>> Client::ListDevices() const {
  std::vector<v1::DeviceSummary> devices;
  v1::ListDevicesRequest request;
  do {
    const auto page = Ask<v1::ListDevicesResponse>(request);
    if (!page.ok()) return page.status();
    devices.insert(devices.end(), page->devices().begin(), page->devices().end());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());
  return devices;
}

absl::StatusOr<v1::Device> Client::GetDevice(const std::string& name) const {
  v1::GetDeviceRequest request;
  request.mutable_device()->set_name(name);
  return Ask<v1::Device>(request);
}

absl::StatusOr<v1::StoredGraph> Client::UploadModel(const std::filesystem::path& path) const {
  std::ifstream file(path, std::ios::binary);
  if (!file.is_open()) return CannotRead(path);

  grpc::ClientContext context;
  context.set_deadline(Clock::now() + options_.upload_timeout);
  v1::StoredGraph stored;
  const auto stub = v1::CostModel::NewStub(channel_);
  const auto stream = stub->UploadModel(&context, &stored);
  v1::UploadModelRequest piece;
  piece.set_name(AsUtf8(path.filename().string()));
  std::string& chunk = *piece.mutable_chunk();
  absl::Status reading;
  do {
    chunk.resize(kChunkBytes);
    file.read(chunk.data(), kChunkBytes);
    if (file.bad()) reading = CannotRead(path);
    chunk.resize(file.gcount());
  } while (reading.ok() && stream->Write(piece) && !file.eof());

  // Half a file must not pass for a whole one.
  if (!reading.ok()) context.TryCancel();
  stream->WritesDone();
  reading.Update(FromGrpc(stream->Finish(), address_));
  if (!reading.ok()) return reading;
  return stored;
}

absl::StatusOr<v1::StoredGraph> Client::UploadGraph(v1::Graph graph) const {
  v1::UploadGraphRequest request;
  *request.mutable_graph() = std::move(graph);
  return Ask<v1::StoredGraph>(request);
}

absl::StatusOr<v1::StoredGraph> Client::GetGraph(const std::string& id) const {
  v1::GetGraphRequest request;
  request.set_id(id);
  return Ask<v1::StoredGraph>(request);
}

absl::Status Client::Call(const Message& request, Message& reply) const {
  return CallBy(Clock::now() + options_.timeout, request, reply);
}

absl::Status Client::CallAbout(const v1::StoredGraph& graph, v1::GraphSource& source,
                               const Message& request, Message& reply) const {
  const Deadline deadline = Clock::now() + options_.timeout;
  source.set_id(graph.id());
  absl::Status status = CallBy(deadline, request, reply);
  if (!absl::IsNotFound(status) || !graph.has_content()) return status;
  *source.mutable_content() = graph.content();
  return CallBy(deadline, request, reply);
}

absl::Status Client::CallBy(Deadline deadline, const Message& request, Message& reply) const {
  const absl::StatusOr<std::string> path = Guarded([&] {
    const auto& method = MethodTaking(*request.GetDescriptor());
    Require(method.output_type() == reply.GetDescriptor(), "{} replies with a {}", method.name(),
            method.output_type()->full_name());
    return fmt::format("/{}/{}", method.service()->full_name(), method.name());
  });
  if (!path.ok()) return path.status();

  grpc::ClientContext context;
  context.set_deadline(deadline);
  grpc::CompletionQueue queue;
  grpc::TemplatedGenericStub<Message, Message> stub(channel_);
  const auto call = stub.PrepareUnaryCall(&context, *path, request, &queue);
  grpc::Status status;
  call->StartCall();
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool finished = false;
  queue.Next(&tag, &finished);
  return FromGrpc(status, address_);
}

}  // namespace graphcost
