#pragma once

#include "costmodel/timing/library.h"

// The kernels of MLX and Metal Performance Shaders. Products run as SIMD-group matrix instructions
// on the ordinary cores, and all else is built as in CUDA's libraries.
namespace graphcost::timing::metal {

void Add(const form::Product& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Convolution& form, const Work& work, const Launch& launch, Demand& demand);

void Add(const auto& form, const Work& work, const Launch& launch, Demand& demand) {
  library::Add(form, work, launch, demand);
}

}  // namespace graphcost::timing::metal
