#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/terminal/flags.h"
#include "graphcost/v1/estimate.pb.h"

// Flags that several commands share. Each writes straight into a part of a request.
namespace graphcost::cli {

void AddModel(Flags& flags, std::string& path);

// --device, --dtype, --set and all of AddRuntime.
void AddTarget(Flags& flags, v1::Target& target);
// --runtime, --mode, and a flag for each field of RuntimeOptions.
void AddRuntime(Flags& flags, std::string& runtime, v1::RuntimeOptions& options);
// --set.
void AddOverrides(Flags& flags, v1::DeviceChoice& device);

// --dim, --shape and --value. Where there are `sweeps`, a dimension may have several sizes.
void AddBindings(Flags& flags, v1::Bindings& bindings,
                 google::protobuf::RepeatedPtrField<v1::Sweep>* sweeps = nullptr);

// From an id, a short form or a profile's path.
void ChooseDevice(const std::string& text, v1::DeviceChoice& device);

struct Assignment {
  std::string name;
  std::string value;
};

// The two sides of "name=value".
Assignment AssignmentIn(const std::string& text, std::string_view example);

// The items of "a,b,c".
std::vector<std::string> ListIn(std::string_view text, std::string_view separators = ",");

}  // namespace graphcost::cli
