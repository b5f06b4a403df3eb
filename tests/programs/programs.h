#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Runs the programs that the build made, as a user would.
namespace graphcost::testing {

using Arguments = std::vector<std::string>;

std::string ReadFile(const std::filesystem::path& path);

// A folder that is removed with all that is in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  // Returns the file's path.
  std::string Write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status;  // Negative for death by a signal.
  std::string out;
  std::string err;
};

class Process {
 public:
  // `program` is relative to the build folder.
  Process(const std::string& program, const Arguments& arguments);
  Process(const Process&) = delete;
  ~Process();

  std::string FirstLine() const;
  void Signal(int signal) const;
  Outcome Wait();

 private:
  Scratch streams_;
  pid_t pid_ = 0;
};

// The command line's arguments are the words of `line`, then `more`.
Outcome Graphcost(std::string_view line, const Arguments& more = {});

// A graphcost-server on a free loopback port.
class ServerProcess : public Process {
 public:
  explicit ServerProcess(Arguments arguments = {});

  const std::string& address() const { return address_; }

 private:
  std::string address_;
};

}  // namespace graphcost::testing
