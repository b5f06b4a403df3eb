#include "base/status.h"

#include <new>

#include "base/error.h"

namespace graphcost {
namespace {

absl::StatusCode CanonicalCode(Error::Code code) {
  switch (code) {
    case Error::Code::kInvalidArgument:
      return absl::StatusCode::kInvalidArgument;
    case Error::Code::kNotFound:
      return absl::StatusCode::kNotFound;
    case Error::Code::kResourceExhausted:
      return absl::StatusCode::kResourceExhausted;
    case Error::Code::kUnimplemented:
      return absl::StatusCode::kUnimplemented;
    case Error::Code::kCancelled:
      return absl::StatusCode::kCancelled;
    case Error::Code::kDeadlineExceeded:
      return absl::StatusCode::kDeadlineExceeded;
    case Error::Code::kInternal:
      break;
  }
  return absl::StatusCode::kInternal;
}

}  // namespace

absl::Status CurrentExceptionStatus() {
  try {
    throw;
  } catch (const Error& error) {
    return {CanonicalCode(error.code()), error.what()};
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace graphcost
