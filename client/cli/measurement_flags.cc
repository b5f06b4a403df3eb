#include "client/cli/measurement_flags.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "base/error.h"
#include "client/cli/request_flags.h"

namespace graphcost::cli {
namespace {

void RequireKey(const std::vector<Measurement>& rows, const std::string& key) {
  Require(std::ranges::any_of(rows, [&](const auto& row) { return !row.Field(key).empty(); }),
          "no row has a '{}'; name a column, a key of params, file or family", key);
}

}  // namespace

void MeasurementFlags::AddFlags(Flags& flags) {
  flags.Add({.name = "FILE", .help = "Timings, as CSV", .required = true, .repeats = true},
            [this](const std::string& path) { files.emplace_back(path); });
  flags.Add({"--models", "DIR", "Where the rows' models are (default: beside the file)"},
            [this](const std::string& path) { workload_options.models = path; });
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

std::vector<Measurement> MeasurementFlags::Read() const {
  std::vector<Measurement> rows;
  for (const auto& path : files)
    std::ranges::move(ReadMeasurements(path), std::back_inserter(rows));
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
