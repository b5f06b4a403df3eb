#include "costmodel/calibration/parameters.h"

#include <algorithm>
#include <cmath>

#include "devices/merge.h"
#include "graphcost/v1/calibration.pb.h"

namespace graphcost {
namespace {

// A layer gains a constant when the rows know this many times more of it than the pull does.
constexpr double kLeastInformation = 2;

// That a parent lacks a cost altogether says little about its size.
constexpr double kLoosening = 5;

std::span<const Layer> LayersOf(const Lineage& lineage, const Knob& knob) {
  return knob.of_runtime() ? lineage.runtime : lineage.device;
}

}  // namespace

Parameters::Parameters(std::span<const Evidence> evidence) {
  const std::span<const Knob> knobs = Knob::All();
  for (const Evidence& found : evidence) {
    for (size_t knob = 0; knob < knobs.size(); ++knob) {
      for (const Layer& layer : LayersOf(found.lineage, knobs[knob])) {
        const std::string name(knobs[knob].name());
        const bool sets = ValueOf(*layer.constants, name) != nullptr;
        if (sets && !layer.constants->fitted().contains(name)) break;
        if (!sets && layer.open) information_[{layer.constants, knob}] += found.information[knob];
      }
    }
  }
  // Only what some row depends on is fitted, but then every platform that inherits it follows.
  for (const Evidence& found : evidence) {
    for (size_t knob = 0; knob < knobs.size(); ++knob) {
      if (found.information[knob] > 0)
        Resolve(LayersOf(found.lineage, knobs[knob]), knob, knobs[knob].Get(found.platform));
    }
  }
  for (const Evidence& found : evidence) {
    std::vector<uint32_t>& variables = variables_of_.emplace_back(knobs.size(), kNone);
    for (size_t knob = 0; knob < knobs.size(); ++knob) {
      for (const Layer& layer : LayersOf(found.lineage, knobs[knob])) {
        const auto place = places_.find({layer.constants, knob});
        if (place != places_.end()) variables[knob] = place->second;
        if (place != places_.end() || ValueOf(*layer.constants, knobs[knob].name())) break;
      }
    }
  }
}

std::pair<uint32_t, double> Parameters::Resolve(std::span<const Layer> layers, size_t knob,
                                                double present) {
  if (layers.empty()) return {kNone, present};
  const Layer& layer = layers.front();
  const Key key{layer.constants, knob};
  if (const auto place = places_.find(key); place != places_.end())
    return {place->second, variables_[place->second].start};

  const Knob& constant = Knob::All()[knob];
  const double* value = ValueOf(*layer.constants, constant.name());
  if (value != nullptr && !layer.constants->fitted().contains(std::string(constant.name())))
    return {kNone, constant.PositionOf(*value)};
  const auto [parent, inherited] = Resolve(layers.subspan(1), knob, present);
  if (value == nullptr && information_[key] * layer.pull * layer.pull < kLeastInformation)
    return {parent, inherited};
  places_[key] = variables_.size();
  variables_.push_back({.layer = layer,
                        .knob = knob,
                        .start = value != nullptr ? constant.PositionOf(*value) : inherited,
                        .parent = parent,
                        .anchor = inherited});
  return {places_[key], variables_.back().start};
}

std::vector<double> Parameters::Start() const {
  std::vector<double> x;
  x.reserve(variables_.size());
  for (const Variable& variable : variables_) x.push_back(variable.start);
  return x;
}

std::vector<Interval> Parameters::Bounds() const {
  std::vector<Interval> bounds;
  for (const Variable& variable : variables_) {
    const Knob& knob = Knob::All()[variable.knob];
    bounds.push_back({knob.lowest(), knob.highest()});
  }
  return bounds;
}

void Parameters::AddPulls(const std::vector<double>& x, std::vector<Term>& terms) const {
  for (uint32_t i = 0; i < variables_.size(); ++i) {
    const Variable& variable = variables_[i];
    const bool absent =
        variable.parent == kNone && Knob::All()[variable.knob].ValueAt(variable.anchor) == 0;
    const double scale = 1 / (variable.layer.pull * (absent ? kLoosening : 1));
    const double inherited = variable.parent == kNone ? variable.anchor : x[variable.parent];
    terms.push_back({.residual = scale * (x[i] - inherited), .slopes = {{i, scale}}});
    if (variable.parent != kNone) terms.back().slopes.emplace_back(variable.parent, -scale);
  }
}

void Parameters::Store(const std::vector<double>& x, v1::Calibration& reply) const {
  std::multimap<double, v1::ConstantChange, std::greater<>> changes;
  for (size_t i = 0; i < variables_.size(); ++i) {
    const Variable& variable = variables_[i];
    const Knob& knob = Knob::All()[variable.knob];
    v1::ConstantChange change;
    change.set_profile(variable.layer.name);
    change.set_name(std::string(knob.name()));
    change.set_before(knob.RoundedAt(variable.start));
    change.set_after(knob.RoundedAt(x[i]));
    (*variable.layer.constants->mutable_fitted())[change.name()] = change.after();
    if (change.after() != change.before()) changes.emplace(std::abs(x[i] - variable.start), change);
  }
  for (const auto& [distance, change] : changes) *reply.add_changes() = change;
}

}  // namespace graphcost
