#include "server/service.h"

#include "base/error.h"
#include "base/status.h"
#include "server/resources.h"

namespace graphcost {
namespace {

using Message = Service::Message;
using Method = Service::Method;
using enum Method::Cost;

Model Resolve(Service& service, const v1::GraphSource& source) {
  if (source.has_content()) return Unwrap(Model::FromProto(source.content()));
  Require(!source.id().empty(), "the request has no graph; set graph.id or graph.content");
  return service.graphs().Find(source.id());
}

// There is one Invoke for each form that a handler takes.
template <typename Request, typename Reply>
void Invoke(void (*handler)(Service&, const Request&, Reply&), Service& service,
            const Message& request, Message& reply, const CallContext&) {
  handler(service, static_cast<const Request&>(request), dynamic_cast<Reply&>(reply));
}

template <typename Request, typename Reply>
void Invoke(absl::Status (Engine::*query)(const Request&, Reply&) const, Service& service,
            const Message& request, Message& reply, const CallContext&) {
  ThrowIfFailed(
      (service.engine().*query)(static_cast<const Request&>(request), dynamic_cast<Reply&>(reply)));
}

template <typename Request, typename Reply>
void Invoke(absl::Status (Engine::*query)(const Model&, const Request&, Reply&, const Cancellation&)
                const,
            Service& service, const Message& message, Message& reply, const CallContext& context) {
  const auto& request = static_cast<const Request&>(message);
  ThrowIfFailed((service.engine().*query)(Resolve(service, request.graph()), request,
                                          dynamic_cast<Reply&>(reply), context.cancellation));
}

template <typename Request, auto kHandler>
Method Serve(Method::Cost cost) {
  return {Request::descriptor(),
          [](Service& service, const Message& request, Message& reply, const CallContext& context) {
            Invoke(kHandler, service, request, reply, context);
          },
          cost};
}

}  // namespace

const Method& Service::MethodFor(const google::protobuf::Descriptor& request_type) {
  // A line for each unary rpc of service.proto. Transports need nothing more.
  static const Method kMethods[] = {
      Serve<v1::EstimateOpRequest, &Engine::EstimateOp>(kQuick),
      Serve<v1::EstimateGraphRequest, &Engine::EstimateGraph>(kLong),
      Serve<v1::CompareRequest, &Engine::Compare>(kLong),
      Serve<v1::OptimizeRequest, &Engine::Optimize>(kLong),
      Serve<v1::CheckRequest, &Engine::Check>(kLong),
      Serve<v1::ListDevicesRequest, ListDevices>(kLong),
      Serve<v1::GetDeviceRequest, GetDevice>(kLong),
      Serve<v1::UploadGraphRequest, UploadGraph>(kLong),
      Serve<v1::GetGraphRequest, GetGraph>(kLong),
      Serve<v1::ListModelsRequest, ListModels>(kLong),
  };
  for (const Method& method : kMethods) {
    if (method.request_type == &request_type) return method;
  }
  Fail(Error::Code::kUnimplemented, "no unary method takes a {}", request_type.full_name());
}

Service::Service(ServiceOptions options)
    : options_(std::move(options)),
      engine_(std::make_shared<Catalog>(options_.device_folders)),
      graphs_(options_.cache_bytes) {
  if (!options_.model_folder.empty()) graphs_.NameAllIn(options_.model_folder);
}

absl::Status Service::Call(const Message& request, Message& reply, const CallContext& context) {
  return Guarded([&] {
    context.cancellation.Check();
    MethodFor(*request.GetDescriptor()).handle(*this, request, reply, context);
  });
}

}  // namespace graphcost
