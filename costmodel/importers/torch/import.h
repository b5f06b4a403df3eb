#pragma once

#include <string_view>

#include "costmodel/graph/graph.h"

namespace graphcost {

// Reads the archive that torch.export.save writes. Stored tensors get their roles and names from
// the program's signature.
Graph ImportTorch(std::string_view bytes);

}  // namespace graphcost
