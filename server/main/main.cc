// graphcost-server: the cost model as a gRPC service.

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/address.h"
#include "base/error.h"
#include "base/terminal/flags.h"
#include "server/grpc/server.h"

namespace graphcost {
namespace {

constexpr std::chrono::seconds kDrainPatience(20);
constexpr size_t kMaxWaitingCalls = 1024;

struct Settings {
  Address grpc = {"127.0.0.1", 50051};
  bool allow_anonymous = false;
  int workers = std::max(2, static_cast<int>(std::thread::hardware_concurrency()));
  ServiceOptions service;
};

void AddMebibytes(Flags& flags, const std::string& name, std::string_view help, size_t& bytes) {
  flags.Add({name, "N", fmt::format("{} (default: {})", help, bytes >> 20)},
            [&bytes](const std::string& text) { bytes = ParseInteger(text, 1, 1 << 30) << 20; });
}

void Declare(Flags& flags, Settings& settings) {
  flags.Add({"--grpc", "HOST:PORT",
             fmt::format("Where to listen (default: {}). Port 0 takes a free one",
                         settings.grpc.ToString())},
            [&](const std::string& text) { settings.grpc = Address::Parse(text); });
  flags.Add({"--allow-anonymous", "", "Listen beyond loopback, open to all who can reach it"},
            settings.allow_anonymous);
  flags.Add({"--devices", "DIR", "Add the device profiles in a folder", false, /*repeats=*/true},
            [&](const std::string& path) { settings.service.device_folders.emplace_back(path); });
  flags.Add({"--models", "DIR", "Serve the models in a folder, by their files' names"},
            [&](const std::string& path) { settings.service.model_folder = path; });
  AddMebibytes(flags, "--cache-mib", "Memory for uploaded graphs", settings.service.cache_bytes);
  AddMebibytes(flags, "--max-file-mib", "The largest model file", settings.service.max_file_bytes);
  flags.Add({"--workers", "N", "Threads that price graphs (default: one a core)"},
            [&](const std::string& text) { settings.workers = ParseInteger(text, 1, 1024); });
}

// Blocks them in the threads started later too, so that only sigwait receives them.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void Serve(const Settings& settings) {
  Require(settings.grpc.IsLoopback() || settings.allow_anonymous,
          "{} is not a loopback address, and the server does not authenticate callers; add "
          "--allow-anonymous to serve all who can reach it",
          settings.grpc.host);
  Service service(settings.service);

  // gRPC's own log repeats our errors at ten times the length.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  const sigset_t stop_signals = BlockStopSignals();
  Workers workers(settings.workers, kMaxWaitingCalls);
  GrpcServer server(service, workers, settings.grpc);
  fmt::print("gRPC listening on {}\n", server.address().ToString());
  std::fflush(stdout);

  int signal = 0;
  sigwait(&stop_signals, &signal);
  server.Drain(kDrainPatience);
}

}  // namespace
}  // namespace graphcost

int main(int argc, char** argv) {
  graphcost::Settings settings;
  graphcost::Flags flags("graphcost-server", "Serves graphcost's predictions over gRPC.");
  graphcost::Declare(flags, settings);
  return flags.Main(argc, argv, [&] { graphcost::Serve(settings); });
}
