#pragma once

#include <string>
#include <string_view>

// Quantities to three significant digits, each in a unit that suits its size.
namespace graphcost::cli {

std::string Duration(double microseconds);                // "4.21 ms"
std::string Bytes(double bytes);                          // "97.5 MiB"
std::string Count(double count);                          // "25.6 M", "4.09 G"
std::string Metric(double value, std::string_view unit);  // "1.20 TB/s"
std::string Percent(double fraction);                     // "54%", "1.2%"
std::string Grouped(double number);                       // "7,601", "0.250"
std::string Counted(double count, std::string_view one, std::string_view many);  // "1 launch"

}  // namespace graphcost::cli
