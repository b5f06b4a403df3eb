#pragma once

#include <span>
#include <string_view>

#include "costmodel/stages/rewriter.h"

namespace graphcost {

// One kind of rewrite of a bound graph. It keeps the outputs' types, and running it again changes
// nothing.
struct Stage {
  std::string_view name;
  std::string_view summary;
  // What a user must do to get it where the runtime does not do it unasked.
  std::string_view advice;
  void (*run)(Rewriter& rewriter);
  // Whether anything could do this for the target.
  bool (*applies)(const Target& target) = [](const Target&) { return true; };
  // One rewrite can make room for another, earlier in the graph, so it runs until none is left.
  bool repeats = false;
};

// Returns whether the graph changed.
bool RunStage(const Stage& stage, Rewriter& rewriter);

namespace stages {

extern const Stage kFoldConstants;
extern const Stage kRemoveDeadNodes;
extern const Stage kRemoveNoOps;
extern const Stage kMergeDuplicates;
extern const Stage kReorderCastTranspose;
extern const Stage kCancelTransposes;
extern const Stage kTensorRtConvert;
extern const Stage kSimplifyOps;
extern const Stage kFoldPadding;
extern const Stage kFoldBatchNorm;
extern const Stage kFoldInputScaling;
extern const Stage kThinPointwiseFusion;
extern const Stage kWinograd;
extern const Stage kLinkElementwise;
extern const Stage kFuseAttention;
extern const Stage kFuseConvBiasActivation;
extern const Stage kFuseProductEpilogue;
extern const Stage kFuseElementwise;

// In the order in which they run.
std::span<const Stage* const> All();
// Refuses an unknown name, with a suggestion.
const Stage& Get(std::string_view name);

// Values of Stage::applies. The delegate is LiteRT's, whose rewrites the classic model of a phone's
// GPU gets too.
bool ForDelegate(const Target& target);
bool ForLibraries(const Target& target);

}  // namespace stages
}  // namespace graphcost
