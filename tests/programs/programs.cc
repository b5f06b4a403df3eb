#include "tests/programs/programs.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/error.h"

namespace graphcost::testing {
namespace {

namespace fs = std::filesystem;

Arguments OnFreePort(Arguments arguments) {
  arguments.insert(arguments.end(), {"--grpc", "127.0.0.1:0"});
  return arguments;
}

}  // namespace

std::string ReadFile(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

Scratch::Scratch() {
  std::string path = fs::temp_directory_path() / "graphcost-test-XXXXXX";
  Require(mkdtemp(path.data()) != nullptr, "cannot make {}", path);
  path_ = path;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::Write(const std::string& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

Process::Process(const std::string& program, const Arguments& arguments) {
  std::string path = fs::path(GRAPHCOST_BUILD_DIR) / program;
  std::vector<char*> argv = {path.data()};
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  const std::string out = streams_.Write("out", "");
  const std::string err = streams_.Write("err", "");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY, 0);
  const int error = posix_spawn(&pid_, path.c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  Require(error == 0, "cannot start {}", path);
}

Process::~Process() {
  if (pid_ == 0) return;
  Signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Process::FirstLine() const {
  for (int attempt = 0; attempt < 6000; ++attempt) {
    const std::string out = ReadFile(streams_.path() / "out");
    if (const size_t end = out.find('\n'); end != std::string::npos) return out.substr(0, end);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  Fail("the program printed no line: {}", ReadFile(streams_.path() / "err"));
}

void Process::Signal(int signal) const {
  if (pid_ != 0) kill(pid_, signal);
}

Outcome Process::Wait() {
  int status = 0;
  waitpid(pid_, &status, 0);
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          ReadFile(streams_.path() / "out"), ReadFile(streams_.path() / "err")};
}

Outcome Graphcost(std::string_view line, const Arguments& more) {
  Arguments arguments;
  std::istringstream words{std::string(line)};
  for (std::string word; words >> word;) arguments.push_back(word);
  arguments.insert(arguments.end(), more.begin(), more.end());
  return Process("bin/graphcost", arguments).Wait();
}

ServerProcess::ServerProcess(Arguments arguments)
    : Process("bin/graphcost-server", OnFreePort(std::move(arguments))) {
  const std::string line = FirstLine();
  address_ = line.substr(line.rfind(' ') + 1);
}

}  // namespace graphcost::testing
