#pragma once

#include <vector>

#include "costmodel/graph/graph.h"

// What the GPUs of a data-parallel job exchange, and when.

namespace graphcost {

// A node's place in execution order.
using Positions = IdMap<NodeId, int32_t>;
Positions PositionsOf(const Graph& graph);

// Tensors that travel as one collective.
struct Bucket {
  double bytes = 0;
  int32_t first = 0;  // The positions of the first and last nodes that write or read them.
  int32_t last = 0;
};

// A bucket is closed once it reaches either size.
struct BucketSize {
  bool ReachedBy(double bucket_bytes, double bucket_elements) const {
    return bucket_bytes >= bytes || bucket_elements >= elements;
  }

  double bytes = 1e300;
  double elements = 1e300;
};

// The parameters' gradients, in the order in which the backward pass finishes them.
std::vector<Bucket> GradientBuckets(const Graph& graph, const Positions& positions,
                                    BucketSize first_size, BucketSize size);

struct WeightBuckets {
  // Once for the forward pass and again for the backward pass, in the order of their first readers.
  std::vector<Bucket> gathers;
  double bytes = 0;  // Of the parameters, each once.
};

WeightBuckets GatherWeights(const Graph& graph, const Positions& positions, BucketSize size);

}  // namespace graphcost
