graphcost_library(grpc_server graphcost::service graphcost::stubs gRPC::grpc++_reflection)
