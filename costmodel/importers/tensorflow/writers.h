#pragma once

#include "costmodel/importers/common/call.h"

// The `write` functions of rules that need more than a table's row.

namespace graphcost::tensorflow {

// The tensor that a short run of identities starts from.
const Tensor& SourceOf(const Graph& graph, TensorId id);

// images.cc
void SetLayout(Call& call);  // "layout", and the channels' "axis", from data_format.
void SetWindow(Call& call);  // That, and the attributes of ops::WindowAttributes.
void WriteInLayout(Call& call);
void WriteWindowed(Call& call);
void WriteBiasAdd(Call& call);
void WriteBatchNorm(Call& call);
void WriteBatchNormTraining(Call& call);
void WriteLocalResponseNorm(Call& call);
void WriteResize(Call& call);

// fused.cc
void WriteConvBiasActivation(Call& call);
void WriteRemapped(Call& call);
void WriteRemappedConv(Call& call);
void WriteBatchNormEx(Call& call);

// arrays.cc
void WriteWithLastAsAxis(Call& call);
void WriteBatchedGather(Call& call);
void WriteEach(Call& call);
void WriteFilledLike(Call& call);
void WriteSelect(Call& call);
void WriteOneHot(Call& call);
void WriteNonzero(Call& call);
void WriteBroadcastAxes(Call& call);
void WriteConcatOffsets(Call& call);
void WriteAllResults(Call& call);
void WriteRandomState(Call& call);
void WriteListReserve(Call& call);
void WriteListPop(Call& call);
void WriteListLength(Call& call);

}  // namespace graphcost::tensorflow
