#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace graphcost {

// One timing on real hardware: a row of a CSV file. docs/calibration.md describes the columns.
struct Measurement {
  std::string file;
  int64_t line = 0;
  std::string error;  // Why the row could not be read.

  std::string device;
  std::string runtime;
  std::string mode;
  std::string dtype;
  std::string op;
  std::string params;
  std::string timing;
  std::string source;
  double time_us = 0;
  double weight = 1;  // In a fit. A row without weight is only scored.
  std::string shape;  // Of a kernel, where it is known: the same for those that do the same work.

  // A whole model, or one of its kernels.
  bool is_model() const { return op == "model" || op == "kernel"; }
  // The keys and values of `params`. A value may hold spaces, as a path does.
  std::vector<std::pair<std::string, std::string>> Params() const;
  // A text column, "file", "family", or a key of `params`. Empty if the row has none such.
  std::string Field(std::string_view key) const;
  // What a fit must not have seen if its error on this row is to count: the op and its shape, or
  // the model's family.
  std::string Family() const;
};

// Fails if the file is no table of timings. A bad row only carries its error.
std::vector<Measurement> ReadMeasurements(const std::filesystem::path& path);

// Fails past the limit on such a file's size.
std::string ReadTimingsText(const std::filesystem::path& path);

}  // namespace graphcost
