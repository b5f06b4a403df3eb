#include "costmodel/analysis/schedule.h"

#include <algorithm>

namespace graphcost {

Schedule::Schedule(const Target& target)
    : launch_us_(target.options.cuda_graphs ? target.costs.graph_launch_us
                                            : target.costs.host_launch_us),
      view_us_(target.options.cuda_graphs ? 0 : target.costs.host_view_us) {}

double Schedule::Add(const Step& step, double time_us) {
  host_us_ += step.views * view_us_;
  const double start_us = std::max(gpu_us_, host_us_ + launch_us_);
  const double later_launches = step.repeats - 1;
  if (step.host_waits) {
    gpu_us_ = start_us + time_us + later_launches * (launch_us_ + time_us);
    host_us_ = gpu_us_;
  } else {
    host_us_ += step.repeats * launch_us_;
    gpu_us_ = std::max(start_us + later_launches * time_us, host_us_) + time_us;
  }
  return start_us;
}

double Schedule::Finish(const Residue& residue) const {
  return std::max(gpu_us_, host_us_ + residue.views * view_us_);
}

}  // namespace graphcost
