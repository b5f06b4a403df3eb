#include "base/address.h"

#include <arpa/inet.h>
#include <strings.h>

#include <charconv>
#include <cstdint>

#include "base/error.h"

namespace graphcost {

Address Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  Require(colon != std::string_view::npos && colon > 0 && text.find('/') == std::string_view::npos,
          "expected HOST:PORT, such as 127.0.0.1:50051");
  std::string host(text.substr(0, colon));
  Require(host.find(':') == std::string::npos || (host.starts_with('[') && host.ends_with(']')),
          "an IPv6 address needs brackets, as in [::1]:50051");
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), port);
  Require(error == std::errc() && end == text.end(), "the port must be a number up to 65535");
  if (strcasecmp(host.c_str(), "localhost") == 0) host = "127.0.0.1";
  return {host, port};
}

bool Address::IsLoopback() const {
  if (host.starts_with('[')) {
    in6_addr v6{};
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6) == 1 &&
           IN6_IS_ADDR_LOOPBACK(&v6);
  }
  in_addr v4{};
  return inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
}

std::string Address::ToString() const { return fmt::format("{}:{}", host, port); }

}  // namespace graphcost
