#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "devices/profile.h"

namespace graphcost {

namespace v1 {
class Device;
class DeviceChoice;
}  // namespace v1

// The GPUs and runtimes that can be asked for by name. A built-in profile is parsed when it is
// first used. Any number of threads may share a catalog, and profiles may outlive it.
class Catalog {
 public:
  // The built-in profiles, added to or replaced by those in `folders`, later folders first. A
  // folder holds GPUs' files, and may have the subfolders gpus/, architectures/ and runtimes/.
  explicit Catalog(std::span<const std::filesystem::path> folders = {});
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  ~Catalog();

  // Sorted.
  std::vector<std::string> DeviceIds() const;
  std::vector<std::string> RuntimeIds() const;

  // By id or unambiguous short form. An unknown name fails with kNotFound.
  std::shared_ptr<const DeviceProfile> Find(std::string_view name) const;
  std::shared_ptr<const DeviceProfile> Resolve(const v1::DeviceChoice& choice) const;

  // The runtime as it behaves on `device`. An empty id means the device's default.
  std::shared_ptr<const RuntimeProfile> Runtime(std::string_view id,
                                                const DeviceProfile& device) const;

  // The profile with all that it inherits, and its overrides. Saved, it loads as the same device.
  v1::Device Describe(std::string_view name) const;
  v1::Device Describe(const v1::DeviceChoice& choice) const;

 private:
  struct Shelves;
  std::unique_ptr<Shelves> shelves_;
};

// Reads a profile without merging it. Its id defaults to the file's name.
v1::Device ReadDeviceFile(const std::filesystem::path& path);

}  // namespace graphcost
