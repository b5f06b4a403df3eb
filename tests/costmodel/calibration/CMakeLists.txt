graphcost_test(calibration graphcost::programs nlohmann_json::nlohmann_json fmt::fmt)
