#include "costmodel/analysis/collectives.h"

#include <algorithm>
#include <cmath>

#include "costmodel/timing/timing.h"

// Only the all-reduce within a node is fitted to timings. The rest follows from the algorithms.
// Pieces of a buffer pass along the links and the network at once, so the slower sets the pace.
namespace graphcost {
namespace {

constexpr double kNetworkHopUs = 5;  // Assumed, for RDMA.

}  // namespace

double Collectives::AllReduceUs(double bytes) const {
  return std::max(NodeAllReduceUs(bytes), TreeSendUs(bytes)) + TreeLatencyUs();
}

// A ring all-reduce is a reduce-scatter and then an all-gather, in one launch.
double Collectives::AllGatherUs(double bytes) const {
  const double node_us = (NodeAllReduceUs(bytes) + target_.device.collective.launch_us) / 2;
  if (hybrid() || options_.nodes() == 1) return node_us;
  const auto gpus = static_cast<double>(options_.gpus);
  return std::max(node_us, SendUs(bytes * (gpus - 1) / gpus)) +
         static_cast<double>(options_.nodes() - 1) * kNetworkHopUs;
}

// When each node holds a whole copy, the parts are then summed across the nodes.
double Collectives::ReduceScatterUs(double bytes) const {
  return AllGatherUs(bytes) + (hybrid() ? TreeSendUs(bytes) + TreeLatencyUs() : 0);
}

double Collectives::NodeAllReduceUs(double bytes) const {
  const Kernel kernel{.components = {{.form = form::AllReduce{options_.gpus_per_node}}},
                      .read_bytes = bytes,
                      .written_bytes = bytes};
  return TimeKernel(kernel, target_.device, target_.costs).time_us;
}

double Collectives::SendUs(double bytes) const {
  return bytes / (options_.network_gb_s.value_or(kDefaultNetworkGbS) * 1e3);
}

double Collectives::TreeSendUs(double bytes) const {
  const auto nodes = static_cast<double>(options_.nodes());
  return SendUs(2 * bytes * (nodes - 1) / nodes);
}

double Collectives::TreeLatencyUs() const {
  return 2 * std::ceil(std::log2(options_.nodes())) * kNetworkHopUs;
}

}  // namespace graphcost
