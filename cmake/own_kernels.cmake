# A build folder for the user's kernels. nanet.binding.own_folder writes own_bench.cpp in it, and the headers
# of nanet.own.generated.
target_include_directories(card INTERFACE ${PROJECT_BINARY_DIR})

# Apart from the kernels' options: it needs no optimiser, and ccache then serves it to every folder.
add_library(own_bench_main OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/hls/common/tb/bench_main.cpp)
target_link_libraries(own_bench_main PUBLIC $<TARGET_NAME_IF_EXISTS:doctest::doctest>)
target_compile_definitions(own_bench_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# The user's testbench: on the RTL in a folder that has RTL, and otherwise on the C++. Its folder has one kernel.
add_executable(own_bench EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/own_bench.cpp)
set_target_properties(own_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(own_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(own_bench PRIVATE own_bench_main kernels)
if(NANET_RTL)
  list(GET OWN_KERNELS 0 tested)
  string(TOLOWER ${tested} socket)
  nanet_rtl(${socket} SOURCE ${PROJECT_BINARY_DIR}/user_${socket}.hpp TOP nanet::Own${tested}
    INCLUDES ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(own_bench PRIVATE model_${socket})
  target_compile_definitions(own_bench PRIVATE NANET_COSIM)
endif()
target_include_directories(own_bench PRIVATE ${PROJECT_BINARY_DIR})

if(NANET_QUICK_BUILD)
  # In a library of its own, linked last, because the last -O counts. The card's C++ does not take it:
  # that would be built a sixth sooner, and run ninety times slower.
  add_library(quick_build INTERFACE)
  target_compile_options(quick_build INTERFACE -O0)
  target_link_libraries(own_bench PRIVATE quick_build)
endif()
