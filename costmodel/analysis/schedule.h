#pragma once

#include "costmodel/runtimes/lower.h"

namespace graphcost {

// One stream. The host issues launches while the GPU runs earlier ones, so a run takes as long as
// the slower of the two keeps the other waiting.
class Schedule {
 public:
  explicit Schedule(const Target& target);

  // Queues a step of which one launch takes `time_us`, and returns when it starts.
  double Add(const Step& step, double time_us);
  // When the last kernel ends and the host has nothing more to do.
  double Finish(const Residue& residue) const;

 private:
  double launch_us_;
  double view_us_;
  double host_us_ = 0;
  double gpu_us_ = 0;
};

}  // namespace graphcost
