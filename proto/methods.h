#pragma once

#include <google/protobuf/descriptor.h>

namespace graphcost {

const google::protobuf::ServiceDescriptor& CostModelService();

// Each method has a request type of its own, so a request says which method it is for.
const google::protobuf::MethodDescriptor& MethodTaking(const google::protobuf::Descriptor& request);

}  // namespace graphcost
