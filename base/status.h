#pragma once

#include <type_traits>
#include <utility>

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

// The reverse, for code inside a boundary that calls a public entry point.
void ThrowIfFailed(const absl::Status& status);

template <typename Value>
Value Unwrap(absl::StatusOr<Value> result) {
  ThrowIfFailed(result.status());
  return *std::move(result);
}

}  // namespace graphcost
