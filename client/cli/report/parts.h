#pragma once

#include <string>

#include "client/cli/report/page.h"
#include "graphcost/v1/estimate.pb.h"

// What several reports show in the same way.
namespace graphcost::cli {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

// The model, its target and its sizes.
void AddHeading(const v1::Estimate& estimate, Page& page);
void AddWarnings(const Strings& warnings, Page& page);
std::string NodesOf(const Strings& nodes);  // "conv1 +2"

}  // namespace graphcost::cli
