cmake_minimum_required(VERSION 3.25)
project(graphcost VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(CTest)
include(cmake/targets.cmake)

find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC REQUIRED)
include(cmake/static.cmake)

# Each folder depends only on those before it.
add_subdirectory(base)
add_subdirectory(base/terminal)
add_subdirectory(proto)
add_subdirectory(devices)
add_subdirectory(costmodel)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
