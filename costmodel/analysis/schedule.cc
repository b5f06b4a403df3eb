#include "costmodel/analysis/schedule.h"

#include <algorithm>

#include "costmodel/timing/timing.h"

namespace graphcost {

Schedule::Schedule(const Target& target)
    : costs_(target.costs),
      slowdown_(target.device.host_slowdown),
      replayed_(target.options.cuda_graphs),
      queued_(target.options.kernel_time_only),
      records_(target.options.training.mode != TrainingOptions::Mode::kInference) {}

double Schedule::LaunchUs(const Step& step) const {
  if (queued_) return 0;
  if (replayed_) return costs_.graph_launch_us;
  if (step.segment >= 0) return slowdown_ * costs_.engine_launch_us;
  const double launch_us = slowdown_ * HostLaunchUs(step.kernel, costs_);
  if (step.phase == Phase::kBackward) return launch_us * costs_.host_backward_share;
  const bool recorded = records_ && step.phase == Phase::kForward;
  return launch_us + (recorded ? slowdown_ * costs_.host_recording_us : 0);
}

double Schedule::EntryUs(const Step& step) const {
  return step.enters_engine && !replayed_ && !queued_
             ? step.repeats * slowdown_ * costs_.engine_entry_us
             : 0;
}

double Schedule::ViewsUs(double views) const {
  return replayed_ || queued_ ? 0 : views * slowdown_ * costs_.host_view_us;
}

double Schedule::Add(const Step& step, double time_us) {
  const double launch_us = LaunchUs(step);
  host_us_ += ViewsUs(step.views) + EntryUs(step);
  const double start_us = std::max(gpu_us_, host_us_ + launch_us);
  const double later_launches = step.repeats - 1;
  if (step.host_waits) {
    gpu_us_ = start_us + time_us + later_launches * (launch_us + time_us);
    host_us_ = gpu_us_;
  } else {
    host_us_ += step.repeats * launch_us;
    gpu_us_ = std::max(start_us + later_launches * time_us, host_us_) + time_us;
  }
  return start_us;
}

double Schedule::Finish(const Residue& residue) const {
  const double return_us = replayed_ || queued_ ? 0 : slowdown_ * costs_.host_return_us;
  return std::max(gpu_us_, host_us_ + ViewsUs(residue.views) + return_us);
}

}  // namespace graphcost
