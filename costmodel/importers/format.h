#pragma once

#include <cstdint>
#include <string_view>

namespace graphcost {

enum class Format : uint8_t {
  kJson,
  kOnnx,
  kTflite,
  kTorch,
  kGraphDef,
  kGraphDefText,
  kSavedModel,
  kSavedModelText,
};

// Tells a model's format from its first bytes. Refuses a kind of file that is often mistaken for a
// model, saying what it is. What nothing marks is taken to be ONNX, which has no mark.
Format Recognize(std::string_view bytes);

}  // namespace graphcost
