graphcost_test(client graphcost::programs graphcost::messages graphcost::report
               nlohmann_json::nlohmann_json)
