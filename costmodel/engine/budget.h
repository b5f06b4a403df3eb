#pragma once

#include "graphcost/v1/estimate.pb.h"

// Judges a finished estimate against an earlier one, and against limits.

namespace graphcost {

void WriteChange(const v1::Estimate& baseline, v1::Estimate& reply);

// A limit on the slowdown needs the change to have been written.
void CheckBudget(const v1::Budget& budget, v1::Estimate& reply);

}  // namespace graphcost
