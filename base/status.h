#pragma once

#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace graphcost {

// The status for the exception that is being handled.
absl::Status CurrentExceptionStatus();

// Runs `action` at a public boundary: returns its result, or its failure as a status.
template <typename Action, typename Result = std::invoke_result_t<Action>>
std::conditional_t<std::is_void_v<Result>, absl::Status, absl::StatusOr<Result>> Guarded(
    const Action& action) {
  try {
    if constexpr (std::is_void_v<Result>) {
      action();
      return absl::OkStatus();
    } else {
      return action();
    }
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

}  // namespace graphcost
