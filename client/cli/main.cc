// graphcost: the command line.

#include <utility>
#include <vector>

#include "client/cli/command.h"

namespace graphcost::cli {
namespace {

struct Command {
  const char* name;
  const char* summary;
  Action (*declare)(Flags&);
};

constexpr Command kCommands[] = {
    {"estimate", "Predict a model's time and memory on one GPU", EstimateCommand},
    {"op", "Predict one op's time", OpCommand},
    {"optimize", "Predict what each optimization would save", OptimizeCommand},
    {"check", "Tell which nodes a runtime refuses, and why", CheckCommand},
    {"compare", "Price a model across GPUs, sizes and precisions", CompareCommand},
    {"devices", "List the GPUs, or show one's profile", DevicesCommand},
    {"evaluate", "Score predictions against measured timings", EvaluateCommand},
    {"calibrate", "Fit a GPU's profile to measured timings", CalibrateCommand},
    {"fit", "Fit a folder of architectures and runtimes to timings", FitCommand},
    {"convert", "Write a model as a weight-free JSON graph", ConvertCommand},
};

int Main(int argc, char** argv) {
  Flags flags("graphcost", "Predicts what a neural network costs on a GPU, without running it.");
  flags.Example("graphcost estimate model.onnx --device h200 --dtype f16 --dim batch=32");
  flags.Example("graphcost estimate --help");
  std::vector<std::pair<const Flags*, Action>> actions;
  for (const Command& command : kCommands) {
    Flags& own = flags.AddCommand(command.name, command.summary);
    actions.emplace_back(&own, command.declare(own));
  }
  bool over_budget = false;
  const int status = flags.Main(argc, argv, [&] {
    try {
      for (const auto& [own, action] : actions) {
        if (own->chosen()) action();
      }
    } catch (const OverBudget&) {
      over_budget = true;
    }
  });
  return over_budget ? OverBudget::kExitStatus : status;
}

}  // namespace
}  // namespace graphcost::cli

int main(int argc, char** argv) { return graphcost::cli::Main(argc, argv); }
