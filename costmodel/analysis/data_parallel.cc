#include "costmodel/analysis/data_parallel.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "costmodel/analysis/buckets.h"
#include "costmodel/analysis/collectives.h"

namespace graphcost {
namespace {

using enum ParallelOptions::Strategy;

// PyTorch's defaults: DistributedDataParallel's buckets, and FSDP's wrapping by size.
constexpr BucketSize kFirstGradientBucket{.bytes = 1 << 20};
constexpr BucketSize kGradientBucket{.bytes = 25 << 20};
constexpr BucketSize kShardedUnit{.elements = 1e8};

// Who holds what, and what travels.
struct Plan {
  Plan(const Graph& graph, const ParallelOptions& options)
      : strategy(options.strategy),
        shards(static_cast<double>(strategy == kDdp    ? 1
                                   : strategy == kHsdp ? options.gpus_per_node
                                                       : options.gpus)),
        positions(PositionsOf(graph)) {
    const BucketSize size = options.bucket_bytes ? BucketSize{.bytes = *options.bucket_bytes}
                            : strategy >= kFsdp  ? kShardedUnit
                                                 : kGradientBucket;
    const bool starts_small = strategy < kZero2 && !options.bucket_bytes;
    gradients = GradientBuckets(graph, positions, starts_small ? kFirstGradientBucket : size, size);
    Require(!gradients.empty(), "the graph has no gradients for several GPUs to sum");
    for (const Bucket& bucket : gradients) gradient_bytes += bucket.bytes;
    if (strategy >= kFsdp) weights = GatherWeights(graph, positions, size);
  }

  // A gather starts one bucket ahead of its use.
  int32_t PrefetchedAt(size_t gather) const {
    return gather == 0 ? 0 : weights.gathers[gather - 1].first;
  }

  ParallelOptions::Strategy strategy;
  double shards;
  Positions positions;
  std::vector<Bucket> gradients;
  double gradient_bytes = 0;
  WeightBuckets weights;
};

// Turns the steps of one GPU that holds everything into those of one that holds its shard.
class Sharder {
 public:
  Sharder(const Plan& plan, bool accumulates) : plan_(plan), accumulates_(accumulates) {}

  void Shard(Step& step) {
    const int32_t position = plan_.positions[step.node];
    const bool updates = step.phase == Phase::kUpdate;
    if (updates) ShrinkUpdate(step);
    Shard(step.live_bytes, updates ? INT32_MAX : position);
    step.scratch_bytes += GatheredBytes(position);
  }

  void Shard(Residue& residue) {
    Shard(residue.live_bytes, INT32_MAX);
    PhaseBytes& stored = residue.stored_bytes;
    stored.forward -= plan_.weights.bytes * others();
    stored.update /= plan_.shards;
    if (plan_.strategy >= kZero2 && accumulates_)
      stored.backward -= plan_.gradient_bytes * others();
  }

 private:
  double others() const { return 1 - 1 / plan_.shards; }

  void ShrinkUpdate(Step& step) const {
    Kernel& kernel = step.kernel;
    for (double* bytes : {&kernel.read_bytes, &kernel.written_bytes, &kernel.weight_bytes,
                          &kernel.fresh_bytes, &step.scratch_bytes})
      *bytes /= plan_.shards;
    for (Work& work : kernel.components) {
      work.vector_ops /= plan_.shards;
      work.special_ops /= plan_.shards;
      if (auto* form = std::get_if<form::Elementwise>(&work.form))
        form->elements = CeilDiv(form->elements, static_cast<int64_t>(plan_.shards));
    }
  }

  // A bucket of gradients stays whole until the next one leaves.
  void Shard(PhaseBytes& live, int32_t position) {
    live.update /= plan_.shards;
    if (plan_.strategy < kZero2 || accumulates_) return;
    const std::vector<Bucket>& buckets = plan_.gradients;
    while (scattered_ + 1 < buckets.size() && buckets[scattered_ + 1].last < position)
      scattered_bytes_ += buckets[scattered_++].bytes;
    const double scattered = position == INT32_MAX ? plan_.gradient_bytes : scattered_bytes_;
    live.backward = std::max(live.backward - scattered * others(), scattered / plan_.shards);
  }

  double GatheredBytes(int32_t position) {
    const std::vector<Bucket>& gathers = plan_.weights.gathers;
    for (; gathered_ < gathers.size() && plan_.PrefetchedAt(gathered_) <= position; ++gathered_) {
      held_.emplace(gathers[gathered_].last, gathers[gathered_].bytes);
      held_bytes_ += gathers[gathered_].bytes;
    }
    for (; !held_.empty() && held_.begin()->first < position; held_.erase(held_.begin()))
      held_bytes_ -= held_.begin()->second;
    return held_bytes_;
  }

  const Plan& plan_;
  bool accumulates_;
  size_t scattered_ = 0;
  double scattered_bytes_ = 0;
  size_t gathered_ = 0;
  std::multimap<int32_t, double> held_;  // The bytes of gathered weights, by their last reader.
  double held_bytes_ = 0;
};

// Follows one micro-batch's kernels, with the collectives queued on a stream beside them.
class Streams {
 public:
  Streams(const Plan& plan, const Collectives& collectives)
      : plan_(plan), collectives_(collectives) {}

  // The times are those that the kernel would have with no collective to wait for.
  void Add(int32_t position, double start_us, double time_us) {
    const std::vector<Bucket>& gathers = plan_.weights.gathers;
    kernels_us_ = std::max(kernels_us_, start_us);
    while (arrivals_.size() < gathers.size() && plan_.PrefetchedAt(arrivals_.size()) <= position)
      arrivals_.push_back(Queue(collectives_.AllGatherUs(gathers[arrivals_.size()].bytes)));
    ReduceBefore(position);
    for (; awaited_ < gathers.size() && gathers[awaited_].first <= position; ++awaited_)
      kernels_us_ = std::max(kernels_us_, arrivals_[awaited_]);
    kernels_us_ += time_us;
    undisturbed_us_ = start_us + time_us;
  }

  // The update waits for every gradient.
  void AddTo(Cost& cost, double micro_batches) {
    ReduceBefore(INT32_MAX);
    cost.collectives = micro_batches * count_;
    cost.collective_us = micro_batches * busy_us_;
    cost.exposed_us = micro_batches * (std::max(kernels_us_, link_us_) - undisturbed_us_);
  }

 private:
  void ReduceBefore(int32_t position) {
    const std::vector<Bucket>& buckets = plan_.gradients;
    for (; reduced_ < buckets.size() && buckets[reduced_].last < position; ++reduced_) {
      const double bytes = buckets[reduced_].bytes;
      Queue(plan_.strategy >= kZero2 ? collectives_.ReduceScatterUs(bytes)
                                     : collectives_.AllReduceUs(bytes));
    }
  }

  // Returns when it ends.
  double Queue(double time_us) {
    ++count_;
    busy_us_ += time_us;
    return link_us_ = std::max(link_us_, kernels_us_) + time_us;
  }

  const Plan& plan_;
  const Collectives& collectives_;
  std::vector<double> arrivals_;  // Of the gathers that have been queued.
  size_t awaited_ = 0;
  size_t reduced_ = 0;
  double kernels_us_ = 0;  // When each stream is next free.
  double link_us_ = 0;
  double undisturbed_us_ = 0;
  double count_ = 0;
  double busy_us_ = 0;
};

void AddWait(double time_us, Bound bound, WorkKind kind, Cost& cost) {
  cost.time_us += time_us;
  cost.kernel_us[static_cast<size_t>(bound)] += time_us;
  cost.work_us[static_cast<size_t>(kind)] += time_us;
}

}  // namespace

Cost PriceDataParallel(const Graph& graph, const Target& target, KernelObserver observe) {
  const Plan plan(graph, target.options.parallel);
  const Collectives collectives(target);
  const auto micro_batches = static_cast<double>(target.options.training.accumulate);
  Sharder sharder(plan, micro_batches > 1);
  Streams streams(plan, collectives);
  Tally tally(target);
  bool updates = false;
  Residue residue = Lowering(graph, target).Run([&](Step step) {
    sharder.Shard(step);
    const KernelTime time = TimeStep(step, target);
    const double start_us = tally.Add(step, time);
    observe(step, time, start_us);
    updates |= step.phase == Phase::kUpdate;
    if (step.phase == Phase::kUpdate) return;
    streams.Add(plan.positions[step.node], start_us / micro_batches,
                step.repeats * time.time_us / micro_batches);
  });
  sharder.Shard(residue);
  Cost cost = std::move(tally).Finish(residue);

  // Whole gradients are summed locally, and only the last micro-batch sends them.
  streams.AddTo(cost, plan.strategy >= kZero2 ? micro_batches : 1);
  if (updates && (plan.strategy == kZero1 || plan.strategy == kZero2)) {
    // Each GPU has updated its own shard of weights that all hold whole.
    const double gather_us = collectives.AllGatherUs(plan.gradient_bytes);
    cost.collectives += 1;
    cost.collective_us += gather_us;
    cost.exposed_us += gather_us;
  }
  if (plan.strategy < kZero2) {
    // The buckets are a second copy of the gradients, which are copied in and out again.
    cost.scratch_bytes += plan.gradient_bytes;
    AddWait(4 * plan.gradient_bytes * target.device.dram_byte_us, Bound::kMemory, WorkKind::kStream,
            cost);
  }
  AddWait(cost.exposed_us, Bound::kLink, WorkKind::kCollective, cost);
  return cost;
}

}  // namespace graphcost
