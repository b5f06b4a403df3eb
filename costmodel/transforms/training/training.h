#pragma once

#include "costmodel/graph/graph.h"
#include "costmodel/transforms/findings.h"
#include "costmodel/transforms/training/options.h"

namespace graphcost {

// Whether the graph has gradients or updates already.
bool Trains(const Graph& graph);

// Gives a bound graph's ops the forms that they have in training. It comes before precision.
void UseTrainingForms(Graph& graph);

// Appends the loss, the backward pass and the optimizer's step, as PyTorch's autograd runs them.
void AddTrainingStep(Graph& graph, const TrainingOptions& options, Findings& findings);

}  // namespace graphcost
