#pragma once

#include <string>
#include <string_view>

namespace graphcost {

// Where a server listens.
struct Address {
  // From "HOST:PORT". An IPv6 host stands in brackets, and "localhost" means 127.0.0.1.
  static Address Parse(std::string_view text);

  // Whether only this machine can reach it. A host name might mean anything, so it does not count.
  bool IsLoopback() const;
  std::string ToString() const;

  std::string host;
  int port = 0;
};

}  // namespace graphcost
