find_package(benchmark REQUIRED)

add_executable(graphcost-benchmarks pricing.cc)
target_link_libraries(graphcost-benchmarks PRIVATE graphcost::engine benchmark::benchmark)
