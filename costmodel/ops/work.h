#pragma once

#include <array>
#include <cstdint>
#include <variant>

namespace graphcost {

// The structure of an op's work: what a kernel library would look at to choose an implementation.
// Forms hold only sizes. Types, layouts and traffic belong to the kernel (timing/kernel.h).
namespace form {

// Each output element is a function of the input elements at its position.
struct Elementwise {
  int64_t elements = 0;
  bool broadcasts = false;  // An operand, other than a scalar, repeats along some axis.
};

// Elements are copied with little or no arithmetic: transposes, pads, gathers, resizes, fills.
struct Movement {
  int64_t elements = 0;
  int64_t run = 1;  // Elements that are neighbours both where they are read and where written.
};

// `batch` independent products of an m x k and a k x n matrix.
struct Product {
  int64_t batch = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  bool transpose_a = false;  // Stored k x m.
  bool transpose_b = false;  // Stored n x k, as a linear layer's weight is.
  bool bias = false;
};

// Depth, height and width. Missing leading axes are 1, and any beyond three fold into depth.
using Extent = std::array<int64_t, 3>;

// A window that slides over `batch` images.
struct Window {
  int64_t batch = 1;
  Extent input{1, 1, 1};
  Extent output{1, 1, 1};
  Extent size{1, 1, 1};
  Extent stride{1, 1, 1};
  Extent dilation{1, 1, 1};
};

// Sizes always describe the forward convolution. A transposed convolution is the input gradient of
// the convolution that maps its output back to its input.
struct Convolution {
  enum class Pass : uint8_t { kForward, kInputGradient, kFilterGradient };

  Window window;
  int64_t input_channels = 1;
  int64_t output_channels = 1;
  int64_t groups = 1;
  Pass pass = Pass::kForward;
  bool bias = false;
};

struct Pooling {
  Window window;
  int64_t channels = 1;
};

// softmax(Q K^T) V, with the scores kept on chip.
struct Attention {
  int64_t batch = 1;
  int64_t heads = 1;
  int64_t kv_heads = 1;
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t key_width = 1;
  int64_t value_width = 1;
  bool causal = false;
  bool masked = false;  // Reads a mask or bias tensor.
};

// Statistics along the middle axis of a tensor seen as outer x length x inner.
struct Reduction {
  enum class Kind : uint8_t {
    kReduce,           // Keeps one value for each line.
    kSoftmax,          // These four write every element, once the line's statistics are known.
    kNormalize,        // Layer, RMS, group and instance norms.
    kBatchStatistics,  // Few, long lines across the batch: one pass to sum, and one to write.
    kScan,
    kSort,  // Top-k, unique, non-maximum suppression.
  };

  Kind kind = Kind::kReduce;
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

// One product over all inputs, then `steps` products on the state, each waiting for the last.
struct Recurrence {
  int64_t steps = 1;
  int64_t directions = 1;
  int64_t batch = 1;
  int64_t input_width = 1;
  int64_t hidden_width = 1;
  int64_t gates = 1;
};

// A sum of one buffer over several GPUs, left on each.
struct AllReduce {
  int64_t gpus = 1;
};

}  // namespace form

using Form =
    std::variant<form::Elementwise, form::Movement, form::Product, form::Convolution, form::Pooling,
                 form::Attention, form::Reduction, form::Recurrence, form::AllReduce>;

// What one execution of an op needs, whatever device runs it.
struct Work {
  Form form;
  double macs = 0;        // Multiply-adds of convolutions, products, attention and recurrent cells.
  double vector_ops = 0;  // All other arithmetic.
  double special_ops = 0;  // The part of `vector_ops` that is exp, log, root, reciprocal or sine.

  double flops() const { return 2 * macs + vector_ops; }
};

}  // namespace graphcost
