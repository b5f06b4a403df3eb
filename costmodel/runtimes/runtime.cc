#include "costmodel/runtimes/runtime.h"

#include <algorithm>

#include "base/error.h"

namespace graphcost {
namespace {

using enum Runtime::Storage;

constexpr Runtime kRuntimes[] = {
    {.id = "pytorch", .storage = kStrided},
    {.id = "pytorch-compile", .storage = kStrided},
    {.id = "pytorch-mps", .storage = kStrided},
    {.id = "mlx", .storage = kStrided},
    {.id = "cuda-libs", .storage = kStrided},
    {.id = "tensorrt", .storage = kStrided},
    {.id = "tensorflow"},
    {.id = "tf-trt"},
    {.id = "litert-opencl", .storage = kSliced, .default_dtype = "f16"},
    {.id = "litert-metal", .storage = kSliced, .default_dtype = "f16"},
    {.id = "roofline", .roofline = true},
};

}  // namespace

const Runtime& RuntimeOf(const RuntimeProfile& costs) {
  const auto* found = std::ranges::find(kRuntimes, costs.id, &Runtime::id);
  Require(found != std::end(kRuntimes),
          "runtime '{}' has costs but no behaviour: a profile can only change a built-in runtime",
          costs.id);
  return *found;
}

}  // namespace graphcost
