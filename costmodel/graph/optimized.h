#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace graphcost {

// What a graph that stages have rewritten remembers of the query that made it. Such a graph is
// bound, declares the type of every result, and gets no more stages.
struct Optimized {
  std::string device;
  std::string runtime;
  std::string dtype;

  // Of the original graph.
  double macs = 0;
  double parameters = 0;
  std::vector<std::pair<std::string, int64_t>> dims;
  std::vector<std::string> warnings;
  bool inaccurate = false;
};

}  // namespace graphcost
