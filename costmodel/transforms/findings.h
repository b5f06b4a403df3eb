#pragma once

#include <string>
#include <vector>

namespace graphcost {

// What a query had to assume, for the reply to say.
struct Findings {
  std::vector<std::string> warnings;
  bool inaccurate = false;  // Some op or size is unknown, and its cost is a guess.
};

}  // namespace graphcost
