file(GLOB messages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} graphcost/v1/*.proto)
list(REMOVE_ITEM messages graphcost/v1/service.proto)
graphcost_protos(proto ${CMAKE_CURRENT_SOURCE_DIR} ${messages})

graphcost_protos(service_proto ${CMAKE_CURRENT_SOURCE_DIR} graphcost/v1/service.proto)
target_link_libraries(graphcost_service_proto PUBLIC graphcost::proto)

# What every transport needs of the messages: their methods and their JSON.
graphcost_library(messages graphcost::service_proto graphcost::base absl::strings)

set(stubs ${PROJECT_BINARY_DIR}/generated/graphcost/v1/service.grpc.pb)
add_custom_command(
  OUTPUT ${stubs}.cc ${stubs}.h
  COMMAND protobuf::protoc --grpc_out=${PROJECT_BINARY_DIR}/generated -I${CMAKE_CURRENT_SOURCE_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> graphcost/v1/service.proto
  DEPENDS graphcost/v1/service.proto)
add_library(graphcost_stubs STATIC ${stubs}.cc)
add_library(graphcost::stubs ALIAS graphcost_stubs)
target_link_libraries(graphcost_stubs PUBLIC graphcost::service_proto gRPC::grpc++)
