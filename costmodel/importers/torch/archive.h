#pragma once

#include <string>
#include <string_view>

namespace graphcost::torch {

// The program's JSON, from the zip archive that torch.export.save writes. No other entry is read.
std::string ProgramTextIn(std::string_view archive);

}  // namespace graphcost::torch
