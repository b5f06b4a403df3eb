#include "costmodel/calibration/calibrate.h"

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/status.h"
#include "costmodel/calibration/validation.h"
#include "devices/files.h"
#include "devices/merge.h"
#include "devices/names.h"
#include "graphcost/v1/calibration.pb.h"

namespace graphcost {
namespace {

namespace fs = std::filesystem;

constexpr int kFolds = 5;
constexpr int kGpuFolds = 8;
constexpr size_t kLeastRows = 3;

// How far a constant's logarithm is expected to lie from the value that it would inherit.
constexpr double kGpuPull = 0.25;
constexpr double kArchitecturePull = 0.3;
constexpr double kRuntimePull = 0.5;
constexpr double kVendorPull = 1;

bool Any(size_t /*row*/) { return true; }

void Score(const Study& study, const std::vector<Prediction>& predictions,
           const FitOptions& options, v1::Evaluation& reply) {
  WriteEvaluation(study.rows(), predictions, options.scores, reply);
}

Trial ScoreUnfitted(const Study& study, const FitOptions& options, v1::Calibration& reply) {
  Trial trial = PriceUnfitted(study);
  Score(study, PredictionsOf(study, trial, [](Study::RowFilter, std::vector<Platform>&) {}),
        options, *reply.mutable_before());
  Require(reply.before().total().priced() > 0, "no row could be priced: {}",
          reply.before().rows(0).error());
  return trial;
}

void ScoreValidated(const Study& study, const Trial& trial, const FitOptions& options,
                    v1::Calibration& reply) {
  const auto prepare = [&](Study::RowFilter known, std::vector<Platform>& platforms) {
    Spreads spreads = DeviceSpreads(study, trial, known);
    for (Platform& platform : platforms) platform.device.spreads = spreads[platform.device.id];
  };
  Score(study, PredictionsOf(study, trial, prepare), options, *reply.mutable_after());
}

Trial ValidateByShape(const Study& study, const FitOptions& options, v1::Calibration& reply) {
  std::vector<std::string> keys;
  for (size_t row = 0; row < study.rows().size(); ++row)
    keys.push_back(study.ErrorOf(row).empty() ? study.rows()[row].Family() : "");
  std::set<std::string_view> families(keys.begin(), keys.end());
  families.erase("");
  if (families.size() < 2) {
    reply.add_warnings(
        "all rows time one shape or one family of models, so the error on others is "
        "unknown; add some");
    for (size_t row = 0; row < keys.size(); ++row) keys[row] = fmt::format("{:09}", row);
  }
  return CrossValidate(study, DealFolds(keys, kFolds), "rows", options);
}

// The GPUs of one architecture fall in different folds.
Trial ValidateByGpu(const Study& study, const FitOptions& options) {
  std::vector<std::string> keys(study.rows().size());
  for (size_t row = 0; row < keys.size(); ++row) {
    const size_t platform = study.ErrorOf(row).empty() ? study.PlatformOf(row) : 0;
    const DeviceProfile& device = study.platforms()[platform].device;
    keys[row] = device.architecture + " " + device.id;
  }
  return CrossValidate(study, DealFolds(keys, kGpuFolds), "GPUs", options);
}

// Whether the error fell by more than the standard error of that fall.
bool Helps(const Study& study, const Trial& before, const Trial& after) {
  std::vector<double> gains;
  for (size_t row = 0; row < study.rows().size(); ++row) {
    if (!study.ErrorOf(row).empty()) continue;
    const double time_us = study.rows()[row].time_us;
    gains.push_back(std::abs(std::log(before.costs[row].time_us / time_us)) -
                    std::abs(std::log(after.costs[row].time_us / time_us)));
  }
  const auto count = static_cast<double>(gains.size());
  const double mean = std::accumulate(gains.begin(), gains.end(), 0.0) / count;
  double squares = 0;
  for (const double gain : gains) squares += (gain - mean) * (gain - mean);
  return mean > std::sqrt(squares / (count - 1) / count) + 1e-4;
}

// Rows may call the GPU by a name that the catalog lacks, if they name no other.
void KeepRowsOf(const Catalog& catalog, const std::string& id, std::vector<Measurement>& rows,
                v1::Calibration& reply) {
  std::set<std::string> names;
  for (const Measurement& row : rows) {
    if (row.error.empty() && !row.device.empty()) names.insert(row.device);
  }
  std::set<std::string> others;
  for (const std::string& name : names) {
    if (ToId(name) == id || ToId(fs::path(name).stem().string()) == id) continue;
    const auto known = Guarded([&] { return catalog.Find(name)->id; });
    if (known.ok() ? *known != id : names.size() > 1) others.insert(name);
  }
  const size_t left_out =
      std::erase_if(rows, [&](const Measurement& row) { return others.contains(row.device); });
  if (left_out == 0) return;
  const std::string list = fmt::format("{}", fmt::join(others, ", "));
  Require(!rows.empty(), "no row was timed on {}; the rows name {}", id, list);
  reply.add_warnings(fmt::format("{} rows were left out, as timed on {}", left_out, list));
}

// The files of a folder of profiles, each read when it is first needed.
class Folder {
 public:
  explicit Folder(fs::path root) : root_(std::move(root)) {}

  v1::Device& Device(const std::string& id) {
    const fs::path gpu = root_ / "gpus" / (id + ".json");
    return Load(fs::exists(gpu) ? gpu : root_ / "architectures" / (id + ".json"), files_.devices);
  }
  v1::RuntimeCosts& Runtime(const std::string& id) {
    return Load(root_ / "runtimes" / (id + ".json"), files_.runtimes);
  }

  // A GPU is given no new constants, and the root of all profiles holds the priors.
  Lineage LineageOf(const Platform& platform) {
    Lineage lineage;
    for (std::string id = platform.device.id; !id.empty(); id = Device(id).extends()) {
      v1::Device& device = Device(id);
      const bool gpu = fs::exists(root_ / "gpus" / (id + ".json"));
      const double pull = device.vendor().empty() ? kArchitecturePull : kVendorPull;
      lineage.device.push_back({id, device.mutable_constants(), !gpu && !device.extends().empty(),
                                gpu ? kGpuPull : pull});
      if (device.runtimes().contains(platform.costs.id)) {
        lineage.runtime.push_back({id + " " + platform.costs.id,
                                   &device.mutable_runtimes()->at(platform.costs.id), false,
                                   kRuntimePull});
      }
    }
    for (std::string id = platform.costs.id; !id.empty(); id = Runtime(id).extends()) {
      v1::RuntimeCosts& runtime = Runtime(id);
      lineage.runtime.push_back({id, runtime.mutable_constants(), !runtime.extends().empty(),
                                 runtime.vendors().empty() ? kRuntimePull : kVendorPull});
    }
    return lineage;
  }

  FittedFiles Changed() && {
    const auto unchanged = []<typename Message>(const std::pair<const fs::path, Message>& file) {
      return google::protobuf::util::MessageDifferencer::Equivalent(
          file.second, ReadProfile<Message>(file.first));
    };
    std::erase_if(files_.devices, unchanged);
    std::erase_if(files_.runtimes, unchanged);
    return std::move(files_);
  }

 private:
  template <typename Message>
  static Message& Load(const fs::path& path, std::map<fs::path, Message>& files) {
    if (!files.contains(path)) files[path] = ReadProfile<Message>(path);
    return files[path];
  }

  fs::path root_;
  FittedFiles files_;
};

void RenewSpreads(const Study& study, const FitOptions& options, Folder& folder,
                  v1::Calibration& reply) {
  const Trial by_shape = ValidateByShape(study, options, reply);
  ScoreValidated(study, by_shape, options, reply);
  for (const auto& [id, spreads] : DeviceSpreads(study, by_shape, Any))
    WriteSpreads(spreads, *folder.Device(id).mutable_spreads());

  const Trial by_gpu = ValidateByGpu(study, options);
  const auto prepare = [&](Study::RowFilter known, std::vector<Platform>& platforms) {
    Spreads spreads = RuntimeSpreads(study, by_gpu, by_shape, known);
    for (Platform& platform : platforms) {
      platform.device.spreads.clear();
      platform.costs.spreads = spreads[platform.costs.id];
    }
  };
  Score(study, PredictionsOf(study, by_gpu, prepare), options, *reply.mutable_without_gpu());
  for (const auto& [id, spreads] : RuntimeSpreads(study, by_gpu, by_shape, Any))
    WriteSpreads(spreads, *folder.Runtime(id).mutable_spreads());
}

}  // namespace

v1::Device Calibrate(const Catalog& catalog, const v1::DeviceChoice& device,
                     std::vector<Measurement> rows, WorkloadOptions workload_options,
                     const FitOptions& options, v1::Calibration& reply) {
  v1::Device profile = catalog.Describe(device);
  reply.set_device(profile.id());
  KeepRowsOf(catalog, profile.id(), rows, reply);
  workload_options.device = device;
  const Workloads workloads(std::move(rows), std::move(workload_options));

  v1::Device changes;
  changes.set_id(profile.id());
  const auto lineage_of = [&](const Platform& platform) -> Lineage {
    const std::string& runtime = platform.costs.id;
    return {{{profile.id(), changes.mutable_constants(), true, kGpuPull}},
            {{runtime, &(*changes.mutable_runtimes())[runtime], true, kRuntimePull}}};
  };
  const Study study(catalog, workloads, lineage_of, options);
  const Trial before = ScoreUnfitted(study, options, reply);
  const double priced = reply.before().total().priced();
  Require(priced >= kLeastRows, "only {} rows could be priced, and a fit needs {}; 20 are better",
          priced, kLeastRows);

  Trial after = ValidateByShape(study, options, reply);
  if (Helps(study, before, after)) {
    options.progress("fitting to all rows");
    study.parameters().Store(study.Fit(Any), reply);
    profile.clear_spreads();
    Overlay(changes, profile);
  } else {
    after.costs = before.costs;
    reply.add_warnings("a fit predicts unseen rows no better, so the constants are unchanged");
  }
  ScoreValidated(study, after, options, reply);
  WriteSpreads(DeviceSpreads(study, after, Any)[profile.id()], *profile.mutable_spreads());
  return profile;
}

FittedFiles FitFolder(const fs::path& folder, const Workloads& workloads, bool validate,
                      const FitOptions& options, v1::Calibration& reply) {
  const Catalog catalog({&folder, 1});
  Folder files(folder);
  options.progress("lowering the rows");
  const Study study(
      catalog, workloads, [&](const Platform& platform) { return files.LineageOf(platform); },
      options);
  ScoreUnfitted(study, options, reply);
  options.progress(fmt::format("fitting {} constants", study.parameters().Start().size()));
  study.parameters().Store(study.Fit(Any), reply);
  if (validate) RenewSpreads(study, options, files, reply);
  return std::move(files).Changed();
}

}  // namespace graphcost
