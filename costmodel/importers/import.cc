#include "costmodel/importers/import.h"

#include "base/error.h"
#include "costmodel/graph/order.h"
#include "costmodel/importers/json/graph_json.h"
#include "costmodel/importers/mapped_file.h"
#include "costmodel/importers/onnx/import.h"
#include "costmodel/importers/raise/raise.h"
#include "costmodel/importers/roles.h"

namespace graphcost {

Graph ImportFile(const std::filesystem::path& path) {
  return ImportBytes(MappedFile(path).bytes());
}

Graph ImportBytes(std::string_view bytes) {
  if (LooksLikeJson(bytes)) return ImportJson(bytes);
  Graph graph = ImportOnnx(bytes);
  SortTopologically(graph);
  Raise(graph);
  AssignRoles(graph);
  return graph;
}

}  // namespace graphcost
