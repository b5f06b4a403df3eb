#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graphcost {

struct CsvRecord {
  int64_t line = 0;
  std::vector<std::string> cells;  // Trimmed, and without the empty ones at the end.
  bool broken = false;             // Its quotes do not pair up.
};

struct CsvTable {
  char separator = ',';
  std::vector<CsvRecord> records;  // Without blank ones.
};

// UTF-8 as spreadsheets save it, with commas, semicolons or tabs.
CsvTable ParseCsv(std::string_view text);

}  // namespace graphcost
