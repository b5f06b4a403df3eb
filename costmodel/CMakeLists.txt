# Each folder depends only on those before it.
add_subdirectory(graph)
add_subdirectory(ops)
add_subdirectory(importers)
add_subdirectory(transforms)
add_subdirectory(timing)
add_subdirectory(runtimes)
add_subdirectory(analysis)
add_subdirectory(engine)
