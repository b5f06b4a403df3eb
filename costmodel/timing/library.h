#pragma once

#include "costmodel/timing/physics.h"

// The kernels of CUDA's libraries, and of MLX and Metal Performance Shaders, which are built the
// same way: a block of threads works on a tile in its unit's local memory.
namespace graphcost::timing::library {

// Each adds what one component asks of the device.
void Add(const form::Elementwise& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Movement& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Pooling& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Product& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Recurrence& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Convolution& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Attention& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::AllReduce& form, const Work& work, const Launch& launch, Demand& demand);

// `batch` products of an m x k and a k x n matrix.
struct Matrices {
  double batch;
  double m;
  double n;
  double k;
};

// Their time in the best tile shape, with an inner loop `efficiency` times as fast as the best.
Busy TiledTime(const Matrices& size, double efficiency, const Cores& cores,
               const DeviceProfile& device);

}  // namespace graphcost::timing::library
