#pragma once

#include "costmodel/timing/physics.h"

// The kernels of CUDA's libraries, and of MLX and Metal Performance Shaders, which are built the
// same way: a block of threads works on a tile in its unit's local memory.
namespace graphcost::timing::library {

// What a library's call adds to a kernel that is timed alone. In a network it hides behind the
// kernels before.
inline double CallUs(double us, const Launch& launch) { return launch.kernel.alone ? us : 0; }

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

// A last wave of tiles leaves units idle. Libraries have tile shapes and schedules that win a part
// back.
inline double RoundedWaves(double waves, double rounding) {
  return waves + rounding * (std::ceil(waves) - waves);
}

// `batch` products of an m x k and a k x n matrix.
struct Matrices {
  double batch;
  double m;
  double n;
  double k;
};

// The kernels that a library has for one purpose. Plain products have the widest choice.
struct KernelFamily {
  double efficiency = 1;  // Of its inner loop, relative to the best.
  double least_area = 0;  // A smaller tile costs as much as one of this size.
  bool splits = true;     // It can divide k among units.
  double coarseness = 0;  // How often it keeps its largest tile where another fits better.
};

// Their time in the family's best tile shape.
Busy TiledTime(const Matrices& size, const KernelFamily& family, const Cores& cores,
               const DeviceProfile& device);

}  // namespace graphcost::timing::library
