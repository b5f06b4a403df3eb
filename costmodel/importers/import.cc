#include "costmodel/importers/import.h"

#include "base/error.h"
#include "costmodel/graph/order.h"
#include "costmodel/importers/format.h"
#include "costmodel/importers/json/graph_json.h"
#include "costmodel/importers/mapped_file.h"
#include "costmodel/importers/onnx/import.h"
#include "costmodel/importers/raise/raise.h"
#include "costmodel/importers/roles.h"
#include "costmodel/importers/tflite/import.h"

namespace graphcost {
namespace {

Graph Import(std::string_view bytes, const ReleaseBytes& release) {
  const Format format = Recognize(bytes);
  if (format == Format::kJson) return ImportJson(bytes);
  Graph graph =
      format == Format::kTflite ? ImportTflite(bytes, release) : ImportOnnx(bytes, release);
  SortTopologically(graph);
  if (format == Format::kOnnx) Raise(graph);
  AssignRoles(graph);
  return graph;
}

}  // namespace

Graph ImportFile(const std::filesystem::path& path) {
  const MappedFile file(path);
  return Import(file.bytes(), [&](std::string_view part) { file.Release(part); });
}

Graph ImportBytes(std::string_view bytes) { return Import(bytes, nullptr); }

}  // namespace graphcost
