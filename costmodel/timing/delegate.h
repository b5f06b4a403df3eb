#pragma once

#include "costmodel/timing/library.h"
#include "costmodel/timing/physics.h"

// The kernels of LiteRT's GPU delegate, on Adreno and Apple GPUs. A thread computes a small block
// of output slices, of four channels each, and loads all that it needs for itself.
namespace graphcost::timing::delegate {

void Add(const form::Elementwise& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Movement& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Pooling& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Product& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Convolution& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Attention& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Recurrence& form, const Work& work, const Launch& launch, Demand& demand);
void Add(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand);

inline void Add(const form::AllReduce& form, const Work& work, const Launch& launch,
                Demand& demand) {
  library::Add(form, work, launch, demand);
}

inline double Slices(double channels) { return CeilDiv(channels, 4); }

// Beyond three, neighbouring threads share no cache line anyway.
inline double SkippedPixels(double stride) { return std::min(stride - 1, 3.0); }

// Threads or outputs, along an image's width, its height and its slices. A batch counts as width.
struct Grid {
  double x = 1;
  double y = 1;
  double z = 1;

  double count() const { return x * y * z; }
  Grid In(const Grid& parts) const {
    return {CeilDiv(x, parts.x), CeilDiv(y, parts.y), CeilDiv(z, parts.z)};
  }
};

inline Grid OutputGrid(const form::Window& window, double slices) {
  return {1.0 * window.batch * window.output[2], 1.0 * window.output[0] * window.output[1], slices};
}

// The work groups that the delegate takes when it does not try any out. It wants their depth to
// divide the grid's, so an awkward number of slices gets groups too small to fill a wave.
Grid UsualGroup(const Grid& grid);
Grid ConvolutionGroup(const Grid& grid);

// A kernel's threads, each of which runs the same loop and then stores its outputs. Accesses are
// weighted by what each costs.
struct Threads {
  Grid grid;
  Grid group = UsualGroup(grid);
  bool tunable = true;       // The group is not fixed by the kernel's code.
  double register_load = 1;  // Relative to a thread of a 1x1 convolution.

  double steps = 1;
  double macs = 0;  // These five are for a step.
  double loads = 0;
  double spread_loads = 0;   // Added if each thread of a wave has a pixel of its own.
  double row_loads = 0;      // Added if a group's rows are four threads long, and less if longer.
  double step_clocks = 0;    // The wait for the loads.
  double closing_macs = 0;   // After the loop.
  double closing_loads = 0;  // Before and after it, besides the stores.
  double stores = 1;
};

inline constexpr double kLightRegisterLoad = 0.5;

Busy ThreadsTime(const Threads& threads, const Launch& launch);

// Threads of which each reads a window for each of a block of outputs. All of a block's loads are
// in flight at once.
Threads WindowThreads(const form::Window& window, double channels, const Grid& block,
                      const SliceModel& model);

}  // namespace graphcost::timing::delegate
