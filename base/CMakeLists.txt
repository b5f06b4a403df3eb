graphcost_library(base absl::status absl::statusor fmt::fmt nlohmann_json::nlohmann_json)
