add_subdirectory(sim)
add_subdirectory(sdk)
add_subdirectory(host)
add_subdirectory(wafer)
