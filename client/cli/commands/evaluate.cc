#include "base/error.h"
#include "client/cli/command.h"
#include "client/cli/measurement_flags.h"
#include "client/cli/output.h"
#include "client/cli/request_flags.h"
#include "graphcost/v1/calibration.pb.h"

namespace graphcost::cli {
namespace {

class Evaluate {
 public:
  explicit Evaluate(Flags& flags) {
    input_.AddFlags(flags);
    flags.Add({"--device", "ID", "Price every row on this GPU or profile, whichever it names"},
              [this](const std::string& text) {
                ChooseDevice(text, input_.workload_options.device.emplace());
              });
    flags.Add(
        {"--worst", "N", "How many of the worst rows to list (default: 5)"},
        [this](const std::string& text) { input_.score_options.worst = ParseInteger(text, 0); });
    output_.AddFlags(flags);
    output_.AddListFlag(flags, "--errors", "List every row that could not be priced");
    flags.Example("graphcost evaluate timings.csv --models models/");
    flags.Example("graphcost evaluate timings.csv --where op=matmul --by device,dtype");
  }

  void Run() const {
    const Engine engine(std::make_shared<Catalog>(input_.device_folders));
    const Workloads workloads(input_.Read(), input_.workload_options);
    v1::Evaluation reply;
    WriteEvaluation(workloads.rows(), Predict(engine, workloads), input_.score_options, reply);
    output_.Show(reply);
    Require(reply.total().priced() > 0, "no row could be priced: {}", reply.rows(0).error());
  }

 private:
  MeasurementFlags input_;
  Output output_;
};

}  // namespace

Action EvaluateCommand(Flags& flags) { return ActionOf<Evaluate>(flags); }

}  // namespace graphcost::cli
