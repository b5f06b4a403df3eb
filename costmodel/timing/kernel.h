#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "costmodel/graph/dtype.h"
#include "costmodel/ops/work.h"

namespace graphcost {

// The type in which a kernel multiplies.
enum class Arithmetic : uint8_t { kF64, kF32, kTF32, kF16, kBF16, kF8, kI8 };

constexpr std::string_view NameOf(Arithmetic arithmetic) {
  constexpr std::string_view kNames[] = {"f64", "f32", "tf32", "f16", "bf16", "f8", "i8"};
  return kNames[static_cast<size_t>(arithmetic)];
}

// One launch on the GPU: all that its time depends on, besides the device and runtime profiles.
struct Kernel {
  enum class Winograd : uint8_t { kNone, kInput, kOutput };

  // One for a plain op. A fusion has one for each member, in order.
  absl::InlinedVector<Work, 1> components;
  Arithmetic arithmetic = Arithmetic::kF32;
  DType storage = DType::kF32;  // Of the main operand.

  // Each operand once, as stored. What tiling reads again is the timing model's to add.
  double read_bytes = 0;
  double written_bytes = 0;
  double weight_bytes = 0;  // The part of `read_bytes` that is parameters and constants.
  double fresh_bytes = 0;  // The part that the previous kernel wrote, which a cache may still hold.

  bool channels_last = false;  // Images are stored with channels innermost.
  bool strided = false;        // Some operand is not laid out densely in the output's order.
  // The kernel is the whole run, repeated as a benchmark repeats it. Its operands are then in L2 if
  // they fit, whatever `fresh_bytes` says, and the power limit has little time to act.
  bool alone = false;
  bool tuned = false;  // LiteRT tried out its work groups, instead of taking the usual one.
  Winograd winograd = Winograd::kNone;  // The transform that its first component is.
};

// The resource that limits a kernel.
enum class Bound : uint8_t { kCompute, kMemory, kCache, kLatency, kCpu, kLink };

constexpr std::string_view NameOf(Bound bound) {
  constexpr std::string_view kNames[] = {"compute", "memory", "cache", "latency", "cpu", "link"};
  return kNames[static_cast<size_t>(bound)];
}

struct KernelTime {
  double time_us = 0;  // On the device, when launches are queued ahead.
  double compute_us = 0;
  double memory_us = 0;
  Bound bound = Bound::kLatency;
};

}  // namespace graphcost
