#include "client/cli/command.h"
#include "client/cli/output.h"
#include "client/cli/request_flags.h"
#include "client/cli/session.h"

namespace graphcost::cli {
namespace {

class Compare {
 public:
  explicit Compare(Flags& flags) {
    AddModel(flags, path_);
    flags.Add({.name = "--device",
               .value = "A,B",
               .help = "The GPUs: ids from `graphcost devices`, short forms or profiles' paths",
               .required = true,
               .repeats = true},
              [this](const std::string& text) {
                for (const auto& name : ListIn(text)) ChooseDevice(name, *request_.add_devices());
              });
    flags.Add({"--dtype", "A,B", "The precisions (default: the model's own)", false, true},
              [this](const std::string& text) {
                for (const std::string& dtype : ListIn(text)) request_.add_dtypes(dtype);
              });
    AddRuntime(flags, *request_.mutable_runtime(), *request_.mutable_options());
    AddOverrides(flags, every_device_);
    AddBindings(flags, *request_.mutable_bindings(), request_.mutable_sweeps());
    output_.AddFlags(flags);
    session_.AddFlags(flags);
    flags.Example("graphcost compare model.onnx --device t4,l4,h200 --dim batch=1,8,64");
  }

  void Run() {
    session_.Load(path_, *request_.mutable_graph());
    for (v1::DeviceChoice& device : *request_.mutable_devices()) device.MergeFrom(every_device_);
    output_.Show(session_.Ask<v1::Comparison>(request_));
  }

 private:
  std::string path_;
  v1::DeviceChoice every_device_;
  v1::CompareRequest request_;
  Output output_;
  Session session_;
};

}  // namespace

Action CompareCommand(Flags& flags) { return ActionOf<Compare>(flags); }

}  // namespace graphcost::cli
