#pragma once

#include <chrono>
#include <memory>

#include "base/address.h"
#include "server/service.h"
#include "server/workers.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace graphcost {

// Serves a Service over gRPC, with health and reflection. The service and workers must outlive it.
class GrpcServer {
 public:
  // Starts to listen, or fails. Port 0 takes a free one.
  GrpcServer(Service& service, Workers& workers, Address address);
  ~GrpcServer();

  const Address& address() const { return address_; }

  // Refuses new calls, and waits for those under way. After `patience` it cancels them.
  void Drain(std::chrono::milliseconds patience);

 private:
  Address address_;
  std::unique_ptr<grpc::Service> methods_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace graphcost
