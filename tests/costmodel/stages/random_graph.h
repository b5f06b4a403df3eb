#pragma once

#include <string>

namespace graphcost {

// A valid graph in the text form, full of what stages look for, with fan-out, fetched
// intermediates, dead nodes, control edges and a file's fused ops to get in their way.
std::string RandomGraph(unsigned seed, int layers = 24);

}  // namespace graphcost
