#include "client/cli/measurement_flags.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "client/cli/request_flags.h"
#include "costmodel/calibration/kernel_profile.h"

namespace graphcost::cli {
namespace {

void RequireKey(const std::vector<Measurement>& rows, const std::string& key) {
  Require(std::ranges::any_of(rows, [&](const auto& row) { return !row.Field(key).empty(); }),
          "no row has a '{}'; name a column, a key of params, file or family", key);
}

}  // namespace

void MeasurementFlags::AddFlags(Flags& flags) {
  flags.Add({.name = "FILE",
             .help = "Timings, as CSV or as LiteRT's benchmark_model prints them",
             .required = true,
             .repeats = true},
            [this](const std::string& path) { files.emplace_back(path); });
  flags.Add({"--models", "DIR", "Where the rows' models are (default: beside the file)"},
            [this](const std::string& path) { workload_options.models = path; });
  flags.Add({.name = "--model",
             .value = "FILE",
             .help = "The model that benchmark_model ran, for each of its outputs in turn",
             .repeats = true},
            [this](const std::string& path) { profiled_models_.emplace_back(path); });
  flags.Add({"--devices", "DIR", "Add the device profiles in a folder", false, /*repeats=*/true},
            [this](const std::string& path) { device_folders.emplace_back(path); });
  flags.Add(
      {.name = "--where",
       .value = "KEY=A,B",
       .help = "Keep the rows with one of these values, or with != the others. * is any text",
       .repeats = true},
      [this](const std::string& text) {
        const size_t equals = text.find('=');
        Require(equals != std::string::npos && equals > 0,
                "expected a key and values, as in --where op=matmul,conv2d");
        const bool excludes = text[equals - 1] == '!';
        filters_.push_back({absl::AsciiStrToLower(text.substr(0, equals - (excludes ? 1 : 0))),
                            ListIn(text.substr(equals + 1)), excludes});
      });
  flags.Add({.name = "--by",
             .value = "KEY,KEY",
             .help = "Sum up by these columns or keys of params (default: device, runtime and op)",
             .repeats = true},
            [this](const std::string& text) {
              if (!std::exchange(grouped_, true)) score_options.groupings.clear();
              score_options.groupings.push_back(ListIn(absl::AsciiStrToLower(text)));
            });
}

std::vector<Measurement> MeasurementFlags::ReadFiles() const {
  std::vector<Measurement> rows;
  size_t profiles = 0;
  for (const auto& path : files) {
    const std::string file = AsUtf8(path.string());
    const auto name = [&] { return std::string_view(file); };
    const std::string text = InContext(name, [&] { return ReadTimingsText(path); });
    const auto read_profile = [&] {
      Require(profiles < profiled_models_.size() && workload_options.device,
              "benchmark_model's output needs the model that it ran and the GPU; give --model FILE "
              "and --device ID");
      return ReadKernelProfile(file, text, profiled_models_[profiles++], Catalog(device_folders),
                               *workload_options.device);
    };
    std::ranges::move(
        IsKernelProfile(text) ? InContext(name, read_profile) : ReadMeasurements(path),
        std::back_inserter(rows));
  }
  Require(
      profiles == profiled_models_.size(),
      "--model is given {} times, but {} files are benchmark_model's output; a folder of models "
      "is given with --models",
      profiled_models_.size(), profiles);
  return rows;
}

std::vector<Measurement> MeasurementFlags::Read() const {
  std::vector<Measurement> rows = ReadFiles();
  for (const auto& keys : score_options.groupings) {
    for (const std::string& key : keys) {
      if (grouped_) RequireKey(rows, key);
    }
  }
  for (const Filter& filter : filters_) {
    RequireKey(rows, filter.key);
    std::erase_if(rows, [&](const Measurement& row) {
      const std::string value = row.Field(filter.key);
      return filter.excludes == std::ranges::any_of(filter.patterns, [&](const auto& pattern) {
               return fnmatch(pattern.c_str(), value.c_str(), FNM_CASEFOLD) == 0;
             });
    });
    Require(!rows.empty(), "--where {} leaves no row", filter.key);
  }
  return rows;
}

void ShowProgress(std::string_view text) {
  if (isatty(STDERR_FILENO) == 1) {
    fmt::print(stderr, "\x1b[K{}\r", text);
  } else if (!text.empty()) {
    fmt::print(stderr, "{}\n", text);
  }
}

}  // namespace graphcost::cli
