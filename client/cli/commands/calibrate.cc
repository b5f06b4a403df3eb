#include "costmodel/calibration/calibrate.h"

#include "base/error.h"
#include "base/text.h"
#include "client/cli/command.h"
#include "client/cli/measurement_flags.h"
#include "client/cli/output.h"
#include "client/cli/request_flags.h"
#include "graphcost/v1/calibration.pb.h"

namespace graphcost::cli {
namespace {

namespace fs = std::filesystem;

// What `calibrate` and `fit` share.
class Fitting {
 protected:
  explicit Fitting(Flags& flags) {
    input_.AddFlags(flags);
    flags.Add({"--only", "NAME,NAME", "Move only these constants. * is any text"},
              [this](const std::string& text) { only_ = ListIn(text); });
    flags.Add({"--steps", "N", "The most steps of the optimiser (default: 30)"},
              [this](const std::string& text) { steps_ = ParseInteger(text, 0, 1000); });
    output_.AddFlags(flags);
    output_.AddListFlag(flags, "--errors", "List every row that could not be priced");
  }

  FitOptions options() const {
    return {only_, static_cast<int>(steps_), input_.score_options, ShowProgress};
  }

  void Write(const fs::path& path, const google::protobuf::Message& profile) {
    WriteFile(path, ToJson(profile, ZeroValues::kOmit));
    reply_.add_files(AsUtf8(path.string()));
  }

  void Show() const {
    ShowProgress("");
    output_.Show(reply_);
  }

  MeasurementFlags input_;
  v1::Calibration reply_;

 private:
  std::vector<std::string> only_;
  int64_t steps_ = FitOptions().most_steps;
  Output output_;
};

class CalibrateGpu : Fitting {
 public:
  explicit CalibrateGpu(Flags& flags) : Fitting(flags) {
    flags.Add({"--device", "ID", "The GPU that the rows were timed on, or its profile's path",
               /*required=*/true},
              [this](const std::string& text) { ChooseDevice(text, device_); });
    flags.Add({"-o,--output", "FILE", "Where to write the fitted profile", /*required=*/true},
              destination_);
    AddOverrides(flags, device_);
    flags.Example("graphcost calibrate timings.csv --device rtx-4090 -o my-4090.json");
    flags.Example(
        "graphcost calibrate log.txt --model net.tflite --device adreno-750 -o my-750.json");
  }

  void Run() {
    for (const fs::path& file : input_.files) {
      std::error_code missing;
      Require(!fs::equivalent(file, destination_, missing),
              "{}: the profile would replace the timings; give -o another file", destination_);
    }
    input_.workload_options.device = device_;
    Write(destination_, Calibrate(Catalog(input_.device_folders), device_, input_.Read(),
                                  input_.workload_options, options(), reply_));
    Show();
  }

 private:
  v1::DeviceChoice device_;
  std::string destination_;
};

class FitArchitectures : Fitting {
 public:
  explicit FitArchitectures(Flags& flags) : Fitting(flags) {
    flags.Add({"--validate", "", "Cross-validate by shape and by GPU, and renew the ranges"},
              validate_);
    flags.Example("graphcost fit timings.csv --devices devices --validate");
  }

  void Run() {
    Require(input_.device_folders.size() == 1,
            "name the one folder of profiles to rewrite with --devices");
    const Workloads workloads(input_.Read(), input_.workload_options);
    const FittedFiles files =
        FitFolder(input_.device_folders.front(), workloads, validate_, options(), reply_);
    for (const auto& [path, profile] : files.devices) Write(path, profile);
    for (const auto& [path, profile] : files.runtimes) Write(path, profile);
    Show();
  }

 private:
  bool validate_ = false;
};

}  // namespace

Action CalibrateCommand(Flags& flags) { return ActionOf<CalibrateGpu>(flags); }
Action FitCommand(Flags& flags) { return ActionOf<FitArchitectures>(flags); }

}  // namespace graphcost::cli
