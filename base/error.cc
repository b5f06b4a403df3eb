#include "base/error.h"

namespace graphcost {

void Throw(Error::Code code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

}  // namespace graphcost
