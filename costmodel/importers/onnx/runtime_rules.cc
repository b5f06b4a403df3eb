// The fused and quantised ops that ONNX Runtime's optimisers write.

#include "costmodel/importers/onnx/rules.h"

namespace graphcost::onnx {
namespace {

constexpr Rule kRules[] = {
    {"Gelu", "gelu"},
    {"SimplifiedLayerNormalization", "rms_norm"},
};

}  // namespace

std::span<const Rule> RuntimeRules() { return kRules; }

}  // namespace graphcost::onnx
