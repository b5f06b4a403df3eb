graphcost_library(base absl::status absl::statusor fmt::fmt)
