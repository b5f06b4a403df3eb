#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

namespace graphcost {

// One term of a sum to minimise: weight x loss(residual).
struct Term {
  double residual = 0;
  double weight = 1;
  bool robust = false;  // The loss is the square up to about 1, and linear beyond.
  std::vector<std::pair<uint32_t, double>> slopes;  // Of the residual, by variable.
};

struct Interval {
  double low = 0;
  double high = 0;
};

using TermsAt =
    absl::FunctionRef<std::vector<Term>(const std::vector<double>& x, bool with_slopes)>;

// Levenberg-Marquardt from `start`, within `bounds`. The terms must determine every variable.
std::vector<double> Minimize(TermsAt terms, const std::vector<double>& start,
                             const std::vector<Interval>& bounds, int most_steps);

}  // namespace graphcost
