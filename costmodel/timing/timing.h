#pragma once

#include "costmodel/timing/kernel.h"
#include "devices/profile.h"

namespace graphcost {

// How long `kernel` keeps the GPU busy. Always finite and positive. What the host spends on the
// launch is the schedule's to add.
KernelTime TimeKernel(const Kernel& kernel, const DeviceProfile& device,
                      const RuntimeProfile& runtime);

// The host's time to issue `kernel`. For a product or a convolution it must choose an algorithm
// first.
double HostLaunchUs(const Kernel& kernel, const RuntimeProfile& runtime);

// That of its first component that is more than a stream.
WorkKind KindOf(const Kernel& kernel);

// What `device` multiplies in when asked for `requested`: that, or the nearest type that it has.
Arithmetic EffectiveArithmetic(const DeviceProfile& device, Arithmetic requested);

// The dense operations a second of the effective arithmetic, at the boost clock.
double PeakFlops(const DeviceProfile& device, Arithmetic requested);

}  // namespace graphcost
