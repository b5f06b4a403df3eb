#pragma once

#include "costmodel/importers/torch/invocation.h"

// For the ops that need more than a row of the table in rules.cc.

namespace graphcost::torch::write {

// views.cc
void Alias(Invocation& call);
void Reshape(Invocation& call);
void Contiguous(Invocation& call);
void Clone(Invocation& call);
void Convert(Invocation& call);
void Reinterpret(Invocation& call);
void Swap(Invocation& call);
void Broadcast(Invocation& call);
void Slice(Invocation& call);
void Narrow(Invocation& call);
void Split(Invocation& call);
void Join(Invocation& call);
void Repeat(Invocation& call);
void RepeatInterleave(Invocation& call);
void Pad(Invocation& call);
void Difference(Invocation& call);

// indexing.cc
void Fill(Invocation& call);
void Range(Invocation& call);
void Overwrite(Invocation& call);
void Index(Invocation& call);
void IndexPut(Invocation& call);
void IndexCopy(Invocation& call);
void Scatter(Invocation& call);
void OneHot(Invocation& call);
void NonZero(Invocation& call);
void ArgSort(Invocation& call);

// arithmetic.cc
void Arithmetic(Invocation& call);
void Divide(Invocation& call);
void Gelu(Invocation& call);
void Clamp(Invocation& call);
void Extreme(Invocation& call);
void MultiplyAdd(Invocation& call);
void Glu(Invocation& call);
void PRelu(Invocation& call);
void ClassLoss(Invocation& call);
void ElementLoss(Invocation& call);

// layers.cc
void Convolution(Invocation& call);
void Pool(Invocation& call);
void AdaptivePool(Invocation& call);
void BatchNorm(Invocation& call);
void LayerNorm(Invocation& call);
void Dropout(Invocation& call);
void Attention(Invocation& call);
void Experts(Invocation& call);
void Recurrence(Invocation& call);

}  // namespace graphcost::torch::write
