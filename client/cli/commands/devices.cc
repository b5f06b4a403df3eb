#include "base/error.h"
#include "client/cli/command.h"
#include "client/cli/output.h"
#include "client/cli/request_flags.h"
#include "client/cli/session.h"

namespace graphcost::cli {
namespace {

class Devices {
 public:
  explicit Devices(Flags& flags) {
    flags.Add({.name = "ID", .help = "An id, a short form such as h200, or a profile's path"},
              [this](const std::string& text) { ChooseDevice(text, *one_.mutable_device()); });
    AddOverrides(flags, *one_.mutable_device());
    output_.AddFlags(flags);
    session_.AddFlags(flags);
    flags.Example("graphcost devices");
    flags.Example("graphcost devices h200 --json > my-gpu.json");
  }

  void Run() {
    if (one_.device().choice_case() != v1::DeviceChoice::CHOICE_NOT_SET) {
      return output_.Show(session_.Ask<v1::Device>(one_));
    }
    Require(one_.device().overrides().empty(), "--set changes one GPU; give its id too");
    v1::ListDevicesResponse all;
    v1::ListDevicesRequest request;
    do {
      const auto& page = session_.Ask<v1::ListDevicesResponse>(request);
      all.mutable_devices()->MergeFrom(page.devices());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    output_.Show(all);
  }

 private:
  v1::GetDeviceRequest one_;
  Output output_;
  Session session_;
};

}  // namespace

Action DevicesCommand(Flags& flags) { return ActionOf<Devices>(flags); }

}  // namespace graphcost::cli
