#include "costmodel/importers/import.h"

#include "base/error.h"
#include "base/text.h"
#include "costmodel/graph/order.h"
#include "costmodel/importers/format.h"
#include "costmodel/importers/json/graph_json.h"
#include "costmodel/importers/mapped_file.h"
#include "costmodel/importers/onnx/import.h"
#include "costmodel/importers/raise/raise.h"
#include "costmodel/importers/roles.h"
#include "costmodel/importers/tensorflow/import.h"
#include "costmodel/importers/tflite/import.h"
#include "costmodel/importers/torch/import.h"

namespace graphcost {
namespace {

Graph Translate(Format format, std::string_view bytes, const ReleaseBytes& release) {
  switch (format) {
    case Format::kTflite:
      return ImportTflite(bytes, release);
    case Format::kGraphDef:
      return ImportGraphDef(bytes, Encoding::kBinary, release);
    case Format::kGraphDefText:
      return ImportGraphDef(WithoutByteOrderMark(bytes), Encoding::kText, release);
    case Format::kSavedModel:
      return ImportSavedModel(bytes, Encoding::kBinary, release);
    case Format::kSavedModelText:
      return ImportSavedModel(WithoutByteOrderMark(bytes), Encoding::kText, release);
    default:
      return ImportOnnx(bytes, release);
  }
}

std::filesystem::path SavedModelIn(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::filesystem::exists(folder / name, ignored)) return folder / name;
  }
  Fail("it is a folder without a saved_model.pb; name a model file or a SavedModel's folder");
}

Graph Import(std::string_view bytes, const ReleaseBytes& release) {
  const Format format = Recognize(bytes);
  if (format == Format::kJson) return ImportJson(bytes);
  if (format == Format::kTorch) return ImportTorch(bytes);
  Graph graph = Translate(format, bytes, release);
  SortTopologically(graph);
  // The other formats state the kernels that really run.
  if (format == Format::kOnnx) Raise(graph);
  AssignRoles(graph);
  return graph;
}

}  // namespace

Graph ImportFile(const std::filesystem::path& path) {
  std::error_code ignored;
  const MappedFile file(std::filesystem::is_directory(path, ignored) ? SavedModelIn(path) : path);
  return Import(file.bytes(), [&](std::string_view part) { file.Release(part); });
}

Graph ImportBytes(std::string_view bytes) { return Import(bytes, nullptr); }

}  // namespace graphcost
