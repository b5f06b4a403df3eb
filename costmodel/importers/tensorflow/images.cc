// Ops on images, whose attributes have an entry for every axis in the order of `data_format`.

#include "absl/strings/ascii.h"
#include "base/error.h"
#include "costmodel/importers/tensorflow/writers.h"

namespace graphcost::tensorflow {
namespace {

bool ChannelsFirst(const Call& call) { return call.Text("data_format").starts_with("NC"); }

// Drops the batch's and the channels' entries, of which there are `width` for each axis.
Ints Spatial(const Call& call, std::string_view name, size_t width = 1) {
  const Ints list = call.List(name);
  if (list.empty()) return {};
  Require(list.size() > 2 * width, "attribute '{}' needs an entry for each axis of the image",
          name);
  const auto* first = list.begin() + (ChannelsFirst(call) ? 2 : 1) * width;
  return {first, first + list.size() - 2 * width};
}

void SetPadding(Call& call) {
  const std::string padding = call.Text("padding");
  if (padding != "EXPLICIT") {
    Require(padding == "SAME" || padding == "VALID",
            "attribute 'padding' is '{}', but must be SAME, VALID or EXPLICIT", padding);
    return call.Set({"auto_pad", padding == "SAME" ? "same_upper" : "valid"});
  }
  const Ints pairs = Spatial(call, "explicit_paddings", 2);
  Ints pads;
  for (const size_t side : {0, 1}) {
    for (size_t i = side; i < pairs.size(); i += 2) pads.push_back(pairs[i]);
  }
  call.Set(ListAttribute("pads", pads));
}

}  // namespace

void SetLayout(Call& call) {
  const std::string format = call.Text("data_format");
  // Three spatial axes are laid out as two are. The op refuses a format that it does not know.
  std::string layout = format.empty() ? "nhwc" : absl::AsciiStrToLower(format);
  std::erase(layout, 'd');
  call.Set({"layout", layout});
  call.Set(IntAttribute("axis", ChannelsFirst(call) ? 1 : -1));
}

void SetWindow(Call& call) {
  SetLayout(call);
  SetPadding(call);
  call.Set(ListAttribute("strides", Spatial(call, "strides")));
  call.Set(ListAttribute("dilations", Spatial(call, "dilations")));
  call.Set(ListAttribute("kernel_shape", Spatial(call, "ksize")));
}

void WriteInLayout(Call& call) {
  SetLayout(call);
  call.Finish();
}

void WriteWindowed(Call& call) {
  SetWindow(call);
  call.Finish();
}

void WriteBiasAdd(Call& call) {
  if (ChannelsFirst(call)) return WriteInLayout(call);
  call.Emit("add", call.draft.inputs, {}, call.draft.outputs);
}

// The results after the first repeat the statistics, for a gradient to read.
void WriteBatchNorm(Call& call) {
  SetLayout(call);
  call.EmitOwn(call.draft.inputs, {call.out()});
  for (size_t index = 1; index < call.draft.outputs.size(); ++index) {
    if (call.out(index)) call.Emit("identity", {call.in(4 - index % 2)}, {}, {call.out(index)});
  }
}

// It reads the running statistics only to update them. Otherwise they are often empty.
void WriteBatchNormTraining(Call& call) {
  constexpr std::string_view kFactor = "exponential_avg_factor";
  if (call.Find(kFactor) == nullptr || call.Number(kFactor).real() == 1) {
    call.draft.inputs.resize(3);
  }
  WriteInLayout(call);
}

void WriteLocalResponseNorm(Call& call) {
  call.Set(IntAttribute("size", 2 * Dim(call.Int("depth_radius", 5)) + 1));
  WriteInLayout(call);
}

void WriteResize(Call& call) {
  call.Set(ListAttribute("axes", {1, 2}));
  call.Finish();
}

}  // namespace graphcost::tensorflow
