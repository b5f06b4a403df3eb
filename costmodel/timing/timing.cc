#include "costmodel/timing/timing.h"

#include <variant>

#include "costmodel/timing/delegate.h"
#include "costmodel/timing/library.h"
#include "costmodel/timing/metal.h"
#include "costmodel/timing/physics.h"

namespace graphcost {

KernelTime TimeKernel(const Kernel& kernel, const DeviceProfile& device,
                      const RuntimeProfile& runtime) {
  const timing::Launch launch{kernel, device, runtime};
  timing::Demand demand;
  for (const Work& work : kernel.components) {
    const auto add = [&](const auto& form) {
      if (runtime.packs_slices) {
        timing::delegate::Add(form, work, launch, demand);
      } else if (device.vendor == Vendor::kApple) {
        timing::metal::Add(form, work, launch, demand);
      } else {
        timing::library::Add(form, work, launch, demand);
      }
    };
    std::visit(add, work.form);
  }
  if (runtime.packs_slices && !kernel.alone)
    demand.setup_us += device.kernel_floor_us * (device.slice.queued_floor_ratio - 1);
  return timing::Settle(launch, demand);
}

WorkKind KindOf(const Kernel& kernel) {
  using Kind = form::Reduction::Kind;
  for (const Work& work : kernel.components) {
    const Form& form = work.form;
    if (std::holds_alternative<form::Product>(form)) return WorkKind::kProduct;
    if (std::holds_alternative<form::Convolution>(form)) return WorkKind::kConvolution;
    if (std::holds_alternative<form::Attention>(form)) return WorkKind::kAttention;
    if (std::holds_alternative<form::AllReduce>(form)) return WorkKind::kCollective;
    if (std::holds_alternative<form::Recurrence>(form)) return WorkKind::kSequential;
    if (const auto* reduction = std::get_if<form::Reduction>(&form)) {
      const bool ordered = reduction->kind == Kind::kScan || reduction->kind == Kind::kSort;
      return ordered ? WorkKind::kSequential : WorkKind::kReduction;
    }
  }
  return WorkKind::kStream;
}

double HostLaunchUs(const Kernel& kernel, const RuntimeProfile& runtime) {
  double planning_us = 0;
  for (const Work& work : kernel.components) {
    // A batched product goes straight to its kernel.
    if (const auto* product = std::get_if<form::Product>(&work.form))
      planning_us = product->batch == 1 ? runtime.host_product_us : 0;
    if (std::holds_alternative<form::Convolution>(work.form))
      planning_us = runtime.host_convolution_us + (kernel.alone ? runtime.lone_convolution_us : 0);
    if (const auto* reduction = std::get_if<form::Reduction>(&work.form)) {
      if (reduction->kind == form::Reduction::Kind::kSoftmax) planning_us = runtime.host_softmax_us;
      if (reduction->kind == form::Reduction::Kind::kNormalize)
        planning_us = runtime.host_normalize_us;
    }
  }
  return runtime.host_launch_us + planning_us;
}

}  // namespace graphcost
