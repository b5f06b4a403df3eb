#pragma once

#include "costmodel/transforms/training/training.h"
#include "costmodel/transforms/training/writer.h"

namespace graphcost::training {

// Appends the kernels with which torch.optim updates each parameter by its gradient.
void Step(Writer& emit, absl::Span<const TensorId> parameters, absl::Span<const TensorId> gradients,
          const TrainingOptions& options);

}  // namespace graphcost::training
