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

// What a tap's load costs. A stride spreads a wave's loads over more cache lines.
inline double TapCost(const form::Window& window, const SliceModel& model) {
  return model.window_load_cost + model.stride_load_cost * (Volume(window.stride) - 1);
}

// A kernel's threads, each of which runs the same loop and then stores its outputs.
struct Threads {
  double count = 0;
  double steps = 1;
  double loads = 0;        // In a step, weighted by what each costs.
  double macs = 0;         // In a step.
  double step_clocks = 0;  // The wait in a step, when no other thread hides it.
  double stores = 1;
};

// The slowest of arithmetic, loads, and the waits of a single thread.
Busy ThreadsTime(const Threads& threads, const Launch& launch);

// The outputs of one thread of a convolution.
struct Block {
  double width = 1;
  double height = 1;
  double slices = 1;
};

// The delegate's choice for an output of `pixels` with `slices` each. A larger block reuses more
// of what it loads, and leaves fewer threads.
Block ChooseBlock(double pixels, double slices, const DeviceProfile& device);

}  // namespace graphcost::timing::delegate
