#pragma once

#include <array>

#include "absl/functional/function_ref.h"
#include "costmodel/analysis/schedule.h"
#include "costmodel/runtimes/lower.h"
#include "devices/profile.h"

namespace graphcost {

// What one run of a bound graph costs.
struct Cost {
  double time_us = 0;
  // These add up to `time_us`.
  std::array<double, static_cast<size_t>(Bound::kLink) + 1> kernel_us{};  // By what bounds them.
  double launch_us = 0;  // The GPU waits for the host.
  double overhead_us = 0;
  double upload_us = 0;

  std::array<double, static_cast<size_t>(WorkKind::kModel)> work_us{};  // Kernels again, by kind.
  double launches = 0;
  double flops = 0;
  double bytes = 0;
  uint32_t arithmetics = 0;  // A bit for each that products are asked to use.

  PhaseBytes stored_bytes;
  PhaseBytes live_bytes;  // These two are at their joint peak.
  double scratch_bytes = 0;
  double saved_bytes = 0;
  double reserved_bytes = 0;
  double cache_bytes = 0;

  // On several GPUs. What is exposed counts as kernels that the link bounds.
  double collectives = 0;
  double collective_us = 0;
  double exposed_us = 0;

  double busy_us() const;
  double peak_memory_bytes() const {
    return stored_bytes.total() + live_bytes.total() + scratch_bytes + reserved_bytes + cache_bytes;
  }
};

// Sees each kernel, with the time of one launch and the start of its first.
using KernelObserver =
    absl::FunctionRef<void(const Step& step, const KernelTime& time, double start_us)>;

Cost Price(
    const Graph& graph, const Target& target,
    KernelObserver observe = [](const Step&, const KernelTime&, double) {});

// Adds up the kernels of one run as they are lowered. Calibration keeps a run's steps, and tallies
// them again for each set of constants.
class Tally {
 public:
  explicit Tally(const Target& target) : target_(target), schedule_(target) {}

  // Returns when the step starts.
  double Add(const Step& step, const KernelTime& time);
  Cost Finish(const Residue& residue) &&;

 private:
  void Observe(const PhaseBytes& live_bytes, double scratch_bytes);

  const Target& target_;
  Schedule schedule_;
  Cost cost_;
};

// What a graph states, whatever runs it.
struct Counts {
  double macs = 0;
  double backward_macs = 0;  // A part of `macs`.
  double parameters = 0;
};

// For a graph that is bound, and that no stage has changed.
Counts Count(const Graph& graph);

}  // namespace graphcost
