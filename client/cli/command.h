#pragma once

#include <functional>
#include <memory>

#include "base/terminal/flags.h"

namespace graphcost::cli {

// A subcommand is a function that declares its flags and returns what to run once they are parsed.
// Each has a file in commands/, a line here and a line in main.cc.
using Action = std::function<void()>;

// Thrown once a report is printed, to end the program with a status of its own.
struct OverBudget {
  static constexpr int kExitStatus = 3;
};

Action CalibrateCommand(Flags& flags);
Action CheckCommand(Flags& flags);
Action CompareCommand(Flags& flags);
Action ConvertCommand(Flags& flags);
Action DevicesCommand(Flags& flags);
Action EstimateCommand(Flags& flags);
Action EvaluateCommand(Flags& flags);
Action FitCommand(Flags& flags);
Action OpCommand(Flags& flags);
Action OptimizeCommand(Flags& flags);

// For a class whose constructor declares the flags, and whose Run acts on them.
template <typename Command>
Action ActionOf(Flags& flags) {
  return [command = std::make_shared<Command>(flags)] { command->Run(); };
}

}  // namespace graphcost::cli
