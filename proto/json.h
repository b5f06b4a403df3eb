#pragma once

#include <string>

namespace google::protobuf {
class Message;
}

namespace graphcost {

enum class ZeroValues : bool { kOmit, kWrite };

// JSON that protobuf's parser reads back, written for people and scripts: snake_case names, sorted
// maps, whole numbers as integers, and each element of a list on a line of its own. Equal messages
// give equal text, and no control character is written raw.
std::string ToJson(const google::protobuf::Message& message, ZeroValues zero_values);

}  // namespace graphcost
