# Links gRPC, protobuf and Abseil from their static archives. As some fifty shared libraries they
# take several times longer to load than a model takes to price.

option(GRAPHCOST_STATIC_DEPENDENCIES "Link gRPC, protobuf and Abseil statically if possible" ON)

# All or none, because two copies of one library must not meet in a program.
function(graphcost_prefer_archives)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "^(absl::|gRPC::|protobuf::libprotobuf$)")
  set(shared)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(SHARED|UNKNOWN)_LIBRARY$")
      get_target_property(location ${target} LOCATION)
      string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${location})
      if(archive STREQUAL location OR NOT EXISTS ${archive})
        message(STATUS "Linking shared libraries, since ${target} has no archive beside it")
        return()
      endif()
      list(APPEND shared ${target} ${archive})
    endif()
  endforeach()
  while(shared)
    list(POP_FRONT shared target archive)
    set_target_properties(${target} PROPERTIES IMPORTED_CONFIGURATIONS ARCHIVE
                                               IMPORTED_LOCATION_ARCHIVE ${archive})
    foreach(configuration RELEASE DEBUG RELWITHDEBINFO MINSIZEREL)
      set_target_properties(${target} PROPERTIES MAP_IMPORTED_CONFIG_${configuration} ARCHIVE)
    endforeach()
  endwhile()
endfunction()

if(GRAPHCOST_STATIC_DEPENDENCIES)
  graphcost_prefer_archives()
endif()
