#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "costmodel/analysis/cost.h"
#include "devices/constants.h"

namespace graphcost {

struct Workload;

// A runtime on a device, with constants that can be changed.
struct Platform {
  DeviceProfile device;
  RuntimeProfile costs;
};

// A constant that calibration may move, of either half of a platform. Its position is about its
// logarithm, so that equal steps are equal factors.
class Knob {
 public:
  static std::span<const Knob> All();

  explicit Knob(const Constant<DeviceProfile>& constant) : Knob(constant, &constant, nullptr) {}
  explicit Knob(const Constant<RuntimeProfile>& constant) : Knob(constant, nullptr, &constant) {}

  std::string_view name() const { return name_; }
  bool of_runtime() const { return runtime_ != nullptr; }
  double lowest() const { return PositionOf(low_); }
  double highest() const { return PositionOf(high_); }

  double PositionOf(double value) const;
  double ValueAt(double position) const;    // Within the bounds.
  double RoundedAt(double position) const;  // To four digits.
  double Get(const Platform& platform) const;
  void Set(Platform& platform, double position) const;
  // Moves it by up to `distance` toward the farther bound, and returns the step.
  double Nudge(Platform& platform, double distance) const;

 private:
  Knob(const auto& constant, const Constant<DeviceProfile>* device,
       const Constant<RuntimeProfile>* runtime)
      : name_(constant.name),
        low_(constant.low),
        high_(constant.high),
        device_(device),
        runtime_(runtime) {}

  double offset() const;

  std::string_view name_;
  double low_;
  double high_;
  const Constant<DeviceProfile>* device_;
  const Constant<RuntimeProfile>* runtime_;
};

// A workload, lowered once so that it can be timed under many sets of constants.
class Recording {
 public:
  Recording(const Workload& workload, const Target& target);

  Target TargetOn(const Platform& platform) const;
  // Equal steps are kept, and timed, once.
  std::span<const Step> steps() const { return steps_; }
  std::vector<KernelTime> TimeSteps(const Target& target) const;
  // `times` has an entry for each of steps().
  Cost Replay(const Target& target, std::span<const KernelTime> times) const;

 private:
  const Runtime* runtime_;
  Precision precision_;
  RuntimeOptions options_;
  std::vector<Step> steps_;
  std::vector<uint32_t> order_;
  Residue residue_;
};

}  // namespace graphcost
