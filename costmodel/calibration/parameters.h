#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "costmodel/calibration/recording.h"
#include "costmodel/calibration/solver.h"

namespace graphcost {

namespace v1 {
class Calibration;
class Constants;
}  // namespace v1

// The constants that one profile sets. A fit moves those that it lists as fitted.
struct Layer {
  std::string name;
  v1::Constants* constants;
  bool open = false;  // It also gains the constants that it lacks, where the rows determine them.
  double pull = 1;    // How far its positions are expected to lie from the next layer's.
};

// The layers that a platform's constants come from, nearest first.
struct Lineage {
  std::vector<Layer> device;
  std::vector<Layer> runtime;
};

// What rows say of one platform. For each knob, the precision with which they alone would fix it.
struct Evidence {
  const Platform& platform;
  Lineage lineage;
  std::vector<double> information;
};

// The variables of a fit: each a knob in a layer, pulled toward the value that it would inherit.
class Parameters {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  explicit Parameters(std::span<const Evidence> evidence);

  std::vector<double> Start() const;
  std::vector<Interval> Bounds() const;
  // The variable that sets a platform's knob, or kNone.
  uint32_t VariableOf(size_t platform, size_t knob) const { return variables_of_[platform][knob]; }
  void AddPulls(const std::vector<double>& x, std::vector<Term>& terms) const;
  // Writes `x` into the layers, and lists what changed.
  void Store(const std::vector<double>& x, v1::Calibration& reply) const;

 private:
  using Key = std::pair<const v1::Constants*, size_t>;  // A layer and a knob.

  struct Variable {
    Layer layer;
    size_t knob;
    double start;
    uint32_t parent;  // Without one it is pulled toward `anchor`.
    double anchor;
  };

  // The first of `layers` that sets the knob decides. Returns its variable, or kNone and its value.
  std::pair<uint32_t, double> Resolve(std::span<const Layer> layers, size_t knob, double present);

  std::vector<Variable> variables_;
  std::map<Key, uint32_t> places_;
  std::map<Key, double> information_;  // That reaches an open layer which lacks the knob.
  std::vector<std::vector<uint32_t>> variables_of_;
};

}  // namespace graphcost
