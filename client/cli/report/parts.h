#pragma once

#include <set>
#include <string>

#include "client/cli/report/page.h"
#include "graphcost/v1/estimate.pb.h"

// What several reports show in the same way.
namespace graphcost::cli {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

std::set<std::string> DimensionsOf(const v1::Comparison& comparison);

// The model, its target and its sizes.
void AddHeading(const v1::Estimate& estimate, Page& page);
// What differs from the baseline, with at most `kinds` kinds of kernel.
void AddChange(const v1::Estimate& estimate, int64_t kinds, Page& page);
void AddWarnings(const Strings& warnings, Page& page);
std::string NodesOf(const Strings& nodes);  // "conv1 +2"

}  // namespace graphcost::cli
