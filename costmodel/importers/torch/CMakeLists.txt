find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
graphcost_library(torch graphcost::import_common absl::flat_hash_map absl::strings
                  nlohmann_json::nlohmann_json PkgConfig::libzip)
