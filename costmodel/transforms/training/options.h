#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace graphcost {

// v1::RuntimeOptions, which documents them.
struct TrainingOptions {
  enum class Mode : uint8_t { kInference, kTraining, kBackward };
  enum class Optimizer : uint8_t { kAdam, kSgd, kNone };
  enum class Form : uint8_t { kForeach, kFused, kPerTensor };
  enum class Loss : uint8_t { kCrossEntropy, kNone };

  Mode mode = Mode::kInference;
  Optimizer optimizer = Optimizer::kAdam;
  Form form = Form::kForeach;
  Loss loss = Loss::kCrossEntropy;
  bool master_weights = false;
  bool checkpoint = false;
  int64_t accumulate = 1;
  std::vector<std::string> frozen;
};

}  // namespace graphcost
