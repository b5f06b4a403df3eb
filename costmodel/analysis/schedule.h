#pragma once

#include "costmodel/runtimes/lower.h"

namespace graphcost {

// One stream. The host issues launches while the GPU runs earlier ones, so a run takes as long as
// the slower of the two keeps the other waiting.
class Schedule {
 public:
  explicit Schedule(const Target& target);

  // The host's time for each launch of a step, and for handing over to an engine before it.
  double LaunchUs(const Step& step) const;
  double EntryUs(const Step& step) const;

  // Queues a step of which one launch takes `time_us`, and returns when it starts.
  double Add(const Step& step, double time_us);
  // When the last kernel ends and the host has nothing more to do.
  double Finish(const Residue& residue) const;

 private:
  double ViewsUs(double views) const;

  const RuntimeProfile& costs_;
  double slowdown_;
  bool replayed_;
  bool queued_;   // The host is so far ahead that it costs nothing.
  bool records_;  // Autograd notes each forward op.
  double host_us_ = 0;
  double gpu_us_ = 0;
};

}  // namespace graphcost
