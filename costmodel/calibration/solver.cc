#include "costmodel/calibration/solver.h"

#include <ceres/tiny_solver.h>

#include <algorithm>
#include <cmath>

namespace graphcost {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

double Loss(const std::vector<Term>& terms) {
  double loss = 0;
  for (const Term& term : terms) {
    const double square = term.residual * term.residual;
    loss += term.weight * (term.robust ? 2 * (std::sqrt(1 + square) - 1) : square);
  }
  return loss;
}

// The solver is dense, and there are many terms with few slopes each. So it is shown n + 1
// residuals that have the same loss, gradient and normal equations as all the terms.
class CondensedProblem {
 public:
  // NOLINTBEGIN(readability-identifier-naming,performance-enum-size): the solver's names.
  using Scalar = double;
  enum { NUM_RESIDUALS = Eigen::Dynamic, NUM_PARAMETERS = Eigen::Dynamic };
  // NOLINTEND(readability-identifier-naming,performance-enum-size)

  // `current` is the solver's point, which is put back within the bounds after each step.
  CondensedProblem(TermsAt terms, const std::vector<Interval>& bounds, VectorXd& current)
      : terms_(terms), bounds_(bounds), current_(current) {}

  int NumParameters() const { return static_cast<int>(bounds_.size()); }
  int NumResiduals() const { return NumParameters() + 1; }

  std::vector<double> Clamped(const double* point) const {
    std::vector<double> x(bounds_.size());
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = std::clamp(point[i], bounds_[i].low, bounds_[i].high);
    return x;
  }

  bool operator()(const double* point, double* residuals, double* jacobian) const {
    const int n = NumParameters();
    const std::vector<double> x = Clamped(point);
    const std::vector<Term> terms = terms_(x, jacobian != nullptr);
    Eigen::Map<VectorXd> condensed(residuals, n + 1);
    condensed.setZero();
    if (jacobian != nullptr) {
      std::ranges::copy(x, current_.data());
      const auto [normal, gradient] = NormalEquations(terms, x);
      const Eigen::LLT<MatrixXd> root(normal);
      condensed.head(n) = root.matrixL().solve(gradient);
      Eigen::Map<MatrixXd> slopes(jacobian, n + 1, n);
      slopes.topRows(n) = root.matrixU().toDenseMatrix();
      slopes.row(n).setZero();
    }
    condensed[n] = std::sqrt(std::max(0.0, Loss(terms) - condensed.squaredNorm()));
    return true;
  }

 private:
  std::pair<MatrixXd, VectorXd> NormalEquations(const std::vector<Term>& terms,
                                                const std::vector<double>& x) const {
    const int n = NumParameters();
    MatrixXd normal = MatrixXd::Zero(n, n);
    VectorXd gradient = VectorXd::Zero(n);
    for (const Term& term : terms) {
      const double weight = term.weight / (term.robust ? std::hypot(1, term.residual) : 1);
      for (const auto& [i, slope] : term.slopes) {
        gradient[i] += weight * slope * term.residual;
        for (const auto& [j, other] : term.slopes) normal(j, i) += weight * slope * other;
      }
    }
    // A variable that is pressed against a bound sits this step out.
    for (int i = 0; i < n; ++i) {
      if (gradient[i] > 0 ? x[i] > bounds_[i].low : x[i] < bounds_[i].high) continue;
      normal.row(i).setZero();
      normal.col(i).setZero();
      normal(i, i) = 1;
      gradient[i] = 0;
    }
    return {std::move(normal), std::move(gradient)};
  }

  TermsAt terms_;
  const std::vector<Interval>& bounds_;
  VectorXd& current_;
};

}  // namespace

std::vector<double> Minimize(TermsAt terms, const std::vector<double>& start,
                             const std::vector<Interval>& bounds, int most_steps) {
  // Of a step, relative to the loss. It is small because a fold starts from constants that have
  // seen its rows, and one that stopped early would still remember them.
  constexpr double kLeastGain = 3e-6;
  if (start.empty()) return start;
  VectorXd x = Eigen::Map<const VectorXd>(start.data(), std::ssize(start));
  const CondensedProblem problem(terms, bounds, x);
  ceres::TinySolver<CondensedProblem, Eigen::LLT<MatrixXd>> solver;
  solver.options.max_num_iterations = most_steps + 1;
  solver.options.function_tolerance = kLeastGain * Loss(terms(start, false));
  solver.options.initial_trust_region_radius = 300;
  solver.Solve(problem, &x);
  return problem.Clamped(x.data());
}

}  // namespace graphcost
