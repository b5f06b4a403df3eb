#include "client/cli/command.h"
#include "client/cli/output.h"
#include "client/cli/request_flags.h"
#include "client/cli/session.h"

namespace graphcost::cli {
namespace {

class Estimate {
 public:
  explicit Estimate(Flags& flags) {
    AddModel(flags, path_);
    AddTarget(flags, *request_.mutable_target());
    AddBindings(flags, *request_.mutable_bindings());
    flags.Add({.name = "--largest-batch", .help = "Also find the largest batch that fits"},
              [this](const std::string&) { request_.set_find_largest_batch(true); });
    output_.AddFlags(flags);
    output_.AddKernelFlags(flags);
    session_.AddFlags(flags);
    flags.Example("graphcost estimate model.onnx --device h200 --dtype f16 --dim batch=32");
    flags.Example("graphcost estimate model.onnx --device t4 --set memory_bandwidth_gb_s=2x");
  }

  void Run() {
    session_.Load(path_, *request_.mutable_graph());
    request_.set_summary_only(!output_.wants_kernels());
    output_.Show(session_.Ask<v1::Estimate>(request_));
  }

 private:
  std::string path_;
  v1::EstimateGraphRequest request_;
  Output output_;
  Session session_;
};

}  // namespace

Action EstimateCommand(Flags& flags) { return ActionOf<Estimate>(flags); }

}  // namespace graphcost::cli
