#include <algorithm>

#include "base/status.h"
#include "costmodel/engine/engine.h"
#include "costmodel/engine/estimate.h"
#include "costmodel/engine/ranking.h"

namespace graphcost {
namespace {

constexpr int64_t kMaxRows = 100'000;

// Every combination of the sweeps' sizes, on top of the shared bindings.
std::vector<Bindings> SweepPoints(const v1::CompareRequest& request) {
  Require(request.devices_size() > 0, "no device is named; set some with --device A,B");
  double rows = static_cast<double>(request.devices_size()) * std::max(request.dtypes_size(), 1);
  for (const v1::Sweep& sweep : request.sweeps()) rows *= sweep.sizes_size();
  if (rows > kMaxRows)
    Fail(Error::Code::kResourceExhausted, "the comparison has {:.0f} rows; the limit is {}", rows,
         kMaxRows);

  std::vector<Bindings> points{BindingsFrom(request.bindings())};
  for (const v1::Sweep& sweep : request.sweeps()) {
    Require(sweep.sizes_size() > 0, "the sweep of '{}' has no sizes", sweep.dim());
    Require(std::ranges::count(points.front().dims, sweep.dim(), &NamedSize::name) == 0,
            "dimension '{}' is set twice", sweep.dim());
    std::vector<Bindings> extended;
    for (const Bindings& point : points) {
      for (const int64_t size : sweep.sizes())
        extended.emplace_back(point).dims.push_back({sweep.dim(), size});
    }
    points = std::move(extended);
  }
  return points;
}

void WriteRow(const v1::Estimate& estimate, v1::ComparisonRow& row) {
  for (const v1::Dimension& dim : estimate.dims()) (*row.mutable_dims())[dim.name()] = dim.size();
  row.set_dtype(estimate.dtype());
  row.set_time_us(estimate.total().time_us());
  row.set_fits(estimate.fits());
  row.set_low_us(estimate.total().low_us());
  row.set_high_us(estimate.total().high_us());
  row.set_samples_per_s(estimate.total().samples_per_s());
  row.set_peak_memory_bytes(estimate.total().peak_memory_bytes());
  if (estimate.limits_size() > 0) row.set_bound(estimate.limits(0).resource());
  row.set_inaccurate(estimate.inaccurate());
  if (estimate.has_generation()) *row.mutable_generation() = estimate.generation();
  if (estimate.has_parallelism()) *row.mutable_parallelism() = estimate.parallelism();
}

class Comparer {
 public:
  Comparer(const Catalog& catalog, const Graph& graph, const Cancellation& cancellation,
           v1::Comparison& reply)
      : catalog_(catalog), graph_(graph), cancellation_(cancellation), reply_(reply) {}

  void Run(const v1::CompareRequest& request) {
    const std::vector<Bindings> points = SweepPoints(request);
    std::vector<std::string> dtypes(request.dtypes().begin(), request.dtypes().end());
    if (dtypes.empty()) dtypes.emplace_back();
    // A misspelt name is the request's fault, not a row's.
    for (const v1::DeviceChoice& device : request.devices()) catalog_.Resolve(device);
    for (const std::string& dtype : dtypes) Precision::Parse(dtype);
    const Ranking ranking(catalog_, request);

    reply_.set_model(graph_.name);
    v1::Target target;
    target.set_runtime(request.runtime());
    *target.mutable_options() = request.options();
    for (const v1::DeviceChoice& device : request.devices()) {
      *target.mutable_device() = device;
      for (const std::string& dtype : dtypes) {
        target.set_dtype(dtype);
        AddRows(target, points);
      }
    }
    if (!priced_any_) Fail("{}", reply_.rows(0).error());
    ranking.Apply(reply_);
  }

 private:
  void AddRows(const v1::Target& request, const std::vector<Bindings>& points) {
    const std::string device = catalog_.Resolve(request.device())->id;
    std::optional<ResolvedTarget> target;
    for (const Bindings& point : points) {
      v1::ComparisonRow& row = *reply_.add_rows();
      row.set_device(device);
      row.set_dtype(request.dtype());
      for (const auto& [name, size] : point.dims)
        (*row.mutable_dims())[std::string(name)] = static_cast<double>(size);
      try {
        if (!target) target.emplace(catalog_, request, &graph_);
        Price(**target, point, row);
      } catch (const Error& error) {
        if (error.code() == Error::Code::kCancelled ||
            error.code() == Error::Code::kDeadlineExceeded)
          throw;
        row.set_error(error.what());
      }
    }
  }

  void Price(const Target& target, const Bindings& point, v1::ComparisonRow& row) {
    constexpr int kMostWarnings = 32;
    row.set_runtime(target.costs.id);
    v1::Estimate estimate;
    EstimateSource(graph_, point, target, Detail::kSummary, cancellation_, estimate);
    WriteRow(estimate, row);
    priced_any_ = true;
    for (const std::string& warning : estimate.warnings()) {
      if (reply_.warnings_size() < kMostWarnings &&
          std::ranges::count(reply_.warnings(), warning) == 0)
        reply_.add_warnings(warning);
    }
  }

  const Catalog& catalog_;
  const Graph& graph_;
  const Cancellation& cancellation_;
  v1::Comparison& reply_;
  bool priced_any_ = false;
};

}  // namespace

absl::Status Engine::Compare(const Model& model, const v1::CompareRequest& request,
                             v1::Comparison& reply, const Cancellation& cancellation) const {
  return Guarded([&] { Comparer(*catalog_, model.graph(), cancellation, reply).Run(request); });
}

}  // namespace graphcost
