#include "costmodel/engine/query.h"

#include <algorithm>

#include "base/error.h"
#include "graphcost/v1/estimate.pb.h"

namespace graphcost {
namespace {

std::shared_ptr<const DeviceProfile> DeviceOf(const Catalog& catalog, const v1::Target& request) {
  Require(request.device().has_profile() || !request.device().name().empty(),
          "no device is named; set one with --device, and list them with `graphcost devices`");
  return catalog.Resolve(request.device());
}

std::string_view RuntimeId(const v1::Target& request, const DeviceProfile& device,
                           std::string_view source_format) {
  if (!request.runtime().empty()) return request.runtime();
  if (source_format == "tflite" && device.vendor == Vendor::kApple) return "litert-metal";
  if (source_format == "tensorflow" && device.vendor == Vendor::kNvidia) return "tensorflow";
  return device.default_runtime;
}

RuntimeOptions OptionsFrom(const v1::RuntimeOptions& request) {
  return {.cuda_graphs = request.cuda_graphs(), .overlap = request.overlap()};
}

Target TargetFrom(const v1::Target& request, const DeviceProfile& device,
                  const RuntimeProfile& costs) {
  const Runtime& runtime = RuntimeOf(costs);
  Require(!request.options().cuda_graphs() || device.vendor == Vendor::kNvidia,
          "CUDA graphs need an NVIDIA GPU, and {} is none", device.id);
  return {.device = device,
          .runtime = runtime,
          .costs = costs,
          .precision =
              Precision::Parse(request.dtype().empty() ? runtime.default_dtype : request.dtype()),
          .options = OptionsFrom(request.options())};
}

std::vector<NamedSizes> ListsFrom(const google::protobuf::Map<std::string, v1::Sizes>& request) {
  std::vector<NamedSizes> lists;
  for (const auto& [name, list] : request)
    lists.push_back({name, {list.sizes().begin(), list.sizes().end()}});
  std::ranges::sort(lists, {}, &NamedSizes::name);
  return lists;
}

}  // namespace

ResolvedTarget::ResolvedTarget(const Catalog& catalog, const v1::Target& request,
                               std::string_view source_format)
    : device_(DeviceOf(catalog, request)),
      costs_(catalog.Runtime(RuntimeId(request, *device_, source_format), *device_)),
      target_(TargetFrom(request, *device_, *costs_)) {}

Bindings BindingsFrom(const v1::Bindings& request) {
  Bindings bindings{.shapes = ListsFrom(request.shapes()), .values = ListsFrom(request.values())};
  for (const auto& [name, size] : request.dims()) bindings.dims.push_back({name, size});
  std::ranges::sort(bindings.dims, {}, &NamedSize::name);
  return bindings;
}

Prepared Prepare(const Graph& source, const Bindings& bindings, const Target& target,
                 const Cancellation& cancellation) {
  cancellation.Check();
  Prepared prepared{InContext([&] { return source.name.empty() ? "the graph" : source.name; },
                              [&] { return Bind(source, bindings, cancellation); })};
  // The classic model flags an unknown dimension. Elsewhere 1 is a size like any other.
  prepared.findings.inaccurate |= prepared.assumed_dims && target.runtime.roofline;
  prepared.counts = Count(prepared.graph);
  prepared.dtype =
      target.precision.dtype ? target.precision.name() : NameOf(MainFloatType(prepared.graph));
  ApplyPrecision(prepared.graph, target.precision);
  return prepared;
}

}  // namespace graphcost
