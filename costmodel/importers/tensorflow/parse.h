#pragma once

#include <string_view>

#include "costmodel/importers/common/release.h"

namespace google::protobuf {
class Message;
}

namespace graphcost::tensorflow {

// These fill a message of schema.proto, and leave the contents of large tensors out of it.
void ParseBinary(std::string_view bytes, const ReleaseBytes& release,
                 google::protobuf::Message& message);
void ParseText(std::string_view text, const ReleaseBytes& release,
               google::protobuf::Message& message);

}  // namespace graphcost::tensorflow
