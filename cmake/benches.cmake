# Each testbench is built twice: on the C++ block (csim), and on its RTL beside the C++ (cosim).
# The second also runs on the VHDL (cosim_ghdl), when its environment says so.
find_package(doctest REQUIRED)

add_library(bench_main STATIC EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/hls/common/tb/bench_main.cpp)
target_link_libraries(bench_main PUBLIC doctest::doctest kernels)
target_compile_definitions(bench_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# A bench takes far longer to compile than to run. Linked last, because the last -O counts.
add_library(bench_options INTERFACE)
target_compile_options(bench_options INTERFACE -Og)

# Holds the headers that every bench parses, compiled once with a bench's options.
file(CONFIGURE OUTPUT bench_headers.cpp CONTENT "")
add_executable(bench_headers EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/bench_headers.cpp)
target_link_libraries(bench_headers PRIVATE bench_main kernels bench_options)
target_precompile_headers(bench_headers PRIVATE
  <ap_int.h> <hls_stream.h> <doctest/doctest.h> <algorithm> <functional> <map> <memory> <random> <set> <vector>)

add_custom_target(csim)
add_custom_target(cosim)
add_custom_target(cosim_ghdl)

# For scripts/report.py: the block, name and bench of every top.
file(WRITE ${PROJECT_BINARY_DIR}/tops.txt "")

# Runs <program> as the test <name>_<level>, and builds it for the targets <level> and <level>_<block>.
function(add_bench_test level name program)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME block)
  if(NOT TARGET ${level}_${block})
    add_custom_target(${level}_${block})
    add_dependencies(${level} ${level}_${block})
  endif()
  add_dependencies(${level}_${block} ${program} ${ARGN})
  add_test(NAME ${name}_${level} COMMAND ${program})
  set_tests_properties(${name}_${level} PROPERTIES LABELS "${level};${level}_${block}" TIMEOUT 600)
endfunction()

# Further arguments are as for nanet_bench.
function(add_bench_executable level name source)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "INCLUDES;DEFINES;DEPENDS")
  add_executable(${name}_${level} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name}_${level} PRIVATE ${arg_INCLUDES})
  target_compile_definitions(${name}_${level} PRIVATE ${arg_DEFINES})
  add_dependencies(${name}_${level} register_headers ${arg_DEPENDS})
  target_link_libraries(${name}_${level} PRIVATE bench_main kernels bench_options)
  target_precompile_headers(${name}_${level} REUSE_FROM bench_headers)
  add_bench_test(${level} ${name} ${name}_${level})
endfunction()

# nanet_bench(<name> BENCH <file> [HEADER <file> TOP <struct>] [INCLUDES <dir>...] [DEFINES <macro>...]
#             [DEPENDS <target>...])
#
# Without TOP the bench runs in C simulation only.
function(nanet_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BENCH;HEADER;TOP" "INCLUDES;DEFINES;DEPENDS")
  set(options INCLUDES ${arg_INCLUDES} DEFINES ${arg_DEFINES} DEPENDS ${arg_DEPENDS})
  add_bench_executable(csim ${name} ${arg_BENCH} ${options})
  if(NANET_RTL AND arg_TOP)
    nanet_rtl(${name} SOURCE ${arg_HEADER} TOP ${arg_TOP} ${options})
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME block)
    file(APPEND ${PROJECT_BINARY_DIR}/tops.txt "${block} ${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}_cosim\n")
    add_bench_executable(cosim ${name} ${arg_BENCH} ${options})
    target_link_libraries(${name}_cosim PRIVATE model_${name})
    target_compile_definitions(${name}_cosim PRIVATE NANET_COSIM)
    add_bench_test(cosim_ghdl ${name} ${name}_cosim ghdl_${name})
    set_tests_properties(${name}_cosim_ghdl PROPERTIES TIMEOUT 86400
      ENVIRONMENT "HLS2RTL_GHDL=${PROJECT_BINARY_DIR}/rtl/${name}/ghdl/run")
  endif()
endfunction()
