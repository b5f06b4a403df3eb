#include "costmodel/stages/stage.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/error.h"
#include "base/suggest.h"
#include "devices/profile.h"

namespace graphcost {

bool RunStage(const Stage& stage, Rewriter& rewriter) {
  // Real graphs settle in two or three. The limit keeps a contrived one from taking quadratic time.
  constexpr int kMostRounds = 16;
  const size_t at_start = rewriter.edits();
  for (int round = 1;; ++round) {
    const size_t before = rewriter.edits();
    stage.run(rewriter);
    if (!stage.repeats || rewriter.edits() == before || round == kMostRounds)
      return rewriter.edits() != at_start;
    rewriter.ForgetDeclined();
  }
}

namespace stages {

std::span<const Stage* const> All() {
  // clang-format off
  static constexpr const Stage* kStages[] = {
      &kFoldConstants,
      &kRemoveDeadNodes,
      &kRemoveNoOps,
      &kMergeDuplicates,
      &kReorderCastTranspose,
      &kCancelTransposes,
      &kTensorRtConvert,
      &kFoldPadding,
      &kFoldBatchNorm,
      &kFoldInputScaling,
      &kSimplifyOps,
      &kThinPointwiseFusion,
      &kWinograd,
      &kLinkElementwise,
      &kFuseAttention,
      &kFuseConvBiasActivation,
      &kFuseProductEpilogue,
      &kFuseElementwise,
  };
  // clang-format on
  return kStages;
}

const Stage& Get(std::string_view name) {
  const std::string spelled =
      absl::StrReplaceAll(absl::AsciiStrToLower(std::string(name)), {{"_", "-"}, {" ", ""}});
  std::vector<std::string_view> names;
  for (const Stage* stage : All()) {
    if (stage->name == spelled) return *stage;
    names.push_back(stage->name);
  }
  Fail("unknown stage '{}'{}", name, Suggest(spelled, names));
}

bool ForDelegate(const Target& target) {
  return target.costs.packs_slices ||
         (target.costs.id == "roofline" && target.device.vendor != Vendor::kNvidia);
}

bool ForLibraries(const Target& target) { return !ForDelegate(target); }

}  // namespace stages
}  // namespace graphcost
