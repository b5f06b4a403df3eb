#pragma once

#include <string>

// Amounts as people type them, from 0 up. Units may have any letter case, and follow a space.
namespace graphcost::cli {

double ParseNumber(const std::string& text);        // "0.35"
double ParseMicroseconds(const std::string& text);  // "20ms"
double ParseBytes(const std::string& text);         // "16GiB", "500MB"
double ParseFraction(const std::string& text);      // "5%"

}  // namespace graphcost::cli
