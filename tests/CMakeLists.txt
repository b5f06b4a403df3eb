find_package(GTest REQUIRED)

# Every folder with a CMakeLists.txt is a suite. They mirror the source tree.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  if(folder)
    add_subdirectory(${folder})
  endif()
endforeach()
