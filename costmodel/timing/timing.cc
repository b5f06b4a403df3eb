#include "costmodel/timing/timing.h"

#include <variant>

#include "costmodel/timing/delegate.h"
#include "costmodel/timing/library.h"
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
      } else {
        timing::library::Add(form, work, launch, demand);
      }
    };
    std::visit(add, work.form);
  }
  return timing::Settle(launch, demand);
}

}  // namespace graphcost
