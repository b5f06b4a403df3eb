#include "costmodel/engine/query.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/error.h"
#include "costmodel/graph/optimized.h"
#include "costmodel/ops/op_spec.h"
#include "costmodel/runtimes/delegate.h"
#include "costmodel/transforms/autocast.h"
#include "costmodel/transforms/training/training.h"
#include "graphcost/v1/estimate.pb.h"

namespace graphcost {
namespace {

std::shared_ptr<const DeviceProfile> DeviceOf(const Catalog& catalog, const v1::Target& request) {
  Require(request.device().has_profile() || !request.device().name().empty(),
          "no device is named; set one with --device, and list them with `graphcost devices`");
  return catalog.Resolve(request.device());
}

const Optimized* OptimizedOf(const Graph* graph) {
  return graph != nullptr ? graph->optimized.get() : nullptr;
}

std::string_view RuntimeId(const v1::Target& request, const DeviceProfile& device,
                           const Graph* graph) {
  if (!request.runtime().empty()) return request.runtime();
  if (OptimizedOf(graph) != nullptr && graph->optimized->device == device.id)
    return graph->optimized->runtime;
  if (graph != nullptr && graph->source_format == "tflite" && device.vendor == Vendor::kApple)
    return "litert-metal";
  return device.default_runtime;
}

// The index of a choice. Empty text means the first.
template <typename Choice>
Choice Choose(std::string_view option, const std::string& text,
              std::initializer_list<const char*> choices) {
  const std::string wanted = absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"_", "-"}});
  const auto* found = text.empty() ? choices.begin() : std::ranges::find(choices, wanted);
  Require(found != choices.end(), "{} '{}' is none of {}", option, text, fmt::join(choices, ", "));
  return static_cast<Choice>(found - choices.begin());
}

TrainingOptions TrainingFrom(const v1::RuntimeOptions& request) {
  using T = TrainingOptions;
  const T options{
      .mode = Choose<T::Mode>("mode", request.mode(), {"inference", "training", "backward"}),
      .optimizer = Choose<T::Optimizer>("optimizer", request.optimizer(), {"adam", "sgd", "none"}),
      .form = Choose<T::Form>("optimizer form", request.optimizer_form(),
                              {"foreach", "fused", "per-tensor"}),
      .loss = Choose<T::Loss>("loss", request.loss(), {"cross-entropy", "none"}),
      .master_weights = request.master_weights(),
      .checkpoint = request.checkpoint(),
      .accumulate = request.has_accumulate() ? request.accumulate() : 1,
      .frozen = {request.frozen().begin(), request.frozen().end()}};
  Require(options.accumulate > 0, "accumulate is {}, and must be at least 1", options.accumulate);
  Require(options.frozen.size() <= 10'000, "{} names are frozen; the limit is 10000",
          options.frozen.size());
  Require(options.mode != T::Mode::kInference ||
              (options.accumulate == 1 && !options.checkpoint && !options.master_weights &&
               request.optimizer().empty()),
          "an optimizer, master weights, accumulation and checkpointing apply to training alone; "
          "add --mode training");
  return options;
}

RuntimeOptions OptionsFrom(const v1::RuntimeOptions& request) {
  RuntimeOptions options{
      .cuda_graphs = request.cuda_graphs(),
      .overlap = request.overlap(),
      .implicit_batch = request.implicit_batch(),
      .explicit_precision = request.explicit_precision(),
      .deny_ops = {request.deny_ops().begin(), request.deny_ops().end()},
      .sustained_speed = request.sustained_speed(),
      .memory_first = request.memory_first(),
      .mixed_precision = request.mixed_precision(),
      .autocast = request.autocast(),
      .channels_last = Choose<bool>("layout", request.layout(), {"nchw", "nhwc"}),
      .upload = request.upload(),
      .kernel_time_only = Choose<bool>("timing", request.timing(), {"wall", "kernel"}),
      .training = TrainingFrom(request)};
  if (request.has_min_segment_nodes()) options.min_segment_nodes = request.min_segment_nodes();
  if (request.has_max_segments()) options.max_segments = request.max_segments();
  Require(options.min_segment_nodes > 0 && options.max_segments > 0,
          "the limits on segments must be at least 1");
  Require(options.deny_ops.size() <= 1000, "the deny list has {} ops; the limit is 1000",
          options.deny_ops.size());
  return options;
}

Target TargetFrom(const v1::Target& request, const DeviceProfile& device,
                  const RuntimeProfile& costs, const Graph* graph) {
  const Runtime& runtime = RuntimeOf(costs);
  Require(!request.options().cuda_graphs() || device.vendor == Vendor::kNvidia,
          "CUDA graphs need an NVIDIA GPU, and {} is none", device.id);
  const std::string_view default_dtype =
      OptimizedOf(graph) != nullptr ? graph->optimized->dtype : runtime.default_dtype;
  return {.device = device,
          .runtime = runtime,
          .costs = costs,
          .precision = Precision::Parse(request.dtype().empty() ? default_dtype : request.dtype()),
          .options = OptionsFrom(request.options())};
}

// An optimized graph has its types already, and remembers what the original's query found.
void Restore(const Optimized& optimized, const Target& target, Prepared& prepared) {
  Require(
      target.precision.name() == optimized.dtype,
      "the graph was optimized in {}, and cannot be priced in {}; start from the original model",
      optimized.dtype, target.precision.name());
  Require(
      target.options.training.mode == TrainingOptions::Mode::kInference || Trains(prepared.graph),
      "the graph was optimized for inference, and cannot be trained; start from the original "
      "model");
  prepared.dtype = target.precision.name();
  prepared.counts = {.macs = optimized.macs, .parameters = optimized.parameters};
  for (const auto& [name, size] : optimized.dims) prepared.dims.push_back({name, size});
  std::vector<std::string> warnings = optimized.warnings;
  if (optimized.device != target.device.id || optimized.runtime != target.costs.id) {
    warnings.push_back(fmt::format("the graph was optimized for {} on {}, and keeps those rewrites",
                                   optimized.runtime, optimized.device));
  }
  prepared.findings = {.warnings = std::move(warnings),
                       .inaccurate = optimized.inaccurate || prepared.findings.inaccurate};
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
                               const Graph* graph)
    : device_(DeviceOf(catalog, request)),
      costs_(catalog.Runtime(RuntimeId(request, *device_, graph), *device_)),
      target_(TargetFrom(request, *device_, *costs_, graph)) {}

Bindings BindingsFrom(const v1::Bindings& request) {
  Bindings bindings{.shapes = ListsFrom(request.shapes()), .values = ListsFrom(request.values())};
  for (const auto& [name, size] : request.dims()) bindings.dims.push_back({name, size});
  std::ranges::sort(bindings.dims, {}, &NamedSize::name);
  return bindings;
}

Graph OpGraph(const v1::EstimateOpRequest& request, const Target& target) {
  return BuildOpGraph({.op = request.op(),
                       .params = request.params(),
                       .dtype = target.precision.float_type(),
                       .conv_has_epilogue = target.runtime.storage == Runtime::Storage::kSliced});
}

const NamedSize* Prepared::batch() const {
  const auto named = std::ranges::find_if(
      dims, [](const NamedSize& dim) { return dim.name.starts_with("batch"); });
  return named != dims.end() ? &*named : nullptr;
}

Prepared Prepare(const Graph& source, const Bindings& bindings, const Target& target,
                 const Cancellation& cancellation) {
  cancellation.Check();
  Prepared prepared{InContext([&] { return source.name.empty() ? "the graph" : source.name; },
                              [&] { return Bind(source, bindings, cancellation); })};
  if (source.optimized) {
    Restore(*source.optimized, target, prepared);
    return prepared;
  }
  // The classic model flags an unknown dimension. Elsewhere 1 is a size like any other.
  prepared.findings.inaccurate |= prepared.assumed_dims && target.runtime.roofline;
  prepared.counts = Count(prepared.graph);
  const TrainingOptions& training = target.options.training;
  const bool differentiate =
      training.mode != TrainingOptions::Mode::kInference && !Trains(prepared.graph);
  Require(!differentiate || target.runtime.trains,
          "the runtime {} only runs inference; train with --runtime pytorch", target.costs.id);
  if (differentiate) UseTrainingForms(prepared.graph);
  prepared.dtype =
      target.precision.dtype ? target.precision.name() : NameOf(MainFloatType(prepared.graph));
  if (target.options.autocast) {
    const DType low = target.precision.dtype.value_or(DType::kF32);
    Require(low == DType::kF16 || low == DType::kBF16, "autocast needs --dtype f16 or bf16");
    ApplyPrecision(prepared.graph, {.dtype = DType::kF32});
    ApplyAutocast(prepared.graph, low);
  } else {
    ApplyPrecision(prepared.graph, target.precision);
  }
  if (target.runtime.storage == Runtime::Storage::kSliced) {
    RunQuantizedInFloat(prepared.graph, target.precision.float_type());
    if (!bindings.keep_every_node) PartitionForDelegate(prepared.graph, target, prepared.findings);
  }
  if (differentiate) {
    AddTrainingStep(prepared.graph, training, prepared.findings);
    const double parameters = prepared.counts.parameters;
    prepared.counts = Count(prepared.graph);
    prepared.counts.parameters = parameters;
  }
  return prepared;
}

}  // namespace graphcost
