#pragma once

#include "costmodel/stages/target.h"

namespace graphcost {

inline constexpr double kDefaultNetworkGbS = 50;  // One adapter of 400 Gb/s.

// How long a target's GPUs take to exchange a buffer of `bytes`, counted whole.
class Collectives {
 public:
  explicit Collectives(const Target& target) : target_(target), options_(target.options.parallel) {}

  double AllReduceUs(double bytes) const;
  // Among the GPUs that divide the buffer.
  double AllGatherUs(double bytes) const;
  // Leaves each GPU its part of the sum over all.
  double ReduceScatterUs(double bytes) const;

 private:
  bool hybrid() const { return options_.strategy == ParallelOptions::Strategy::kHsdp; }
  double NodeAllReduceUs(double bytes) const;
  double SendUs(double bytes) const;
  double TreeSendUs(double bytes) const;
  double TreeLatencyUs() const;

  const Target& target_;
  const ParallelOptions& options_;
};

}  // namespace graphcost
