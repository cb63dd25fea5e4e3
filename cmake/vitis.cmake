# Lists every top with its bench in vitis_tops.ini, for hls2vitis.
add_custom_target(vitis_inputs)
add_dependencies(vitis_inputs register_headers)

# Extends nanet_bench, which CMake keeps as _nanet_bench.
function(nanet_bench name)
  _nanet_bench(${ARGV})
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BENCH;HEADER;TOP" "INCLUDES;DEFINES;DEPENDS")
  if(NOT arg_TOP)
    return()
  endif()
  if(arg_DEPENDS)
    add_dependencies(vitis_inputs ${arg_DEPENDS})
  endif()
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME block)
  set_property(GLOBAL APPEND_STRING PROPERTY vitis_tops "
[${name}]
block = ${block}
folder = ${CMAKE_CURRENT_SOURCE_DIR}
header = ${arg_HEADER}
struct = ${arg_TOP}
benches = $<FILTER:$<TARGET_PROPERTY:${name}_csim,SOURCES>,EXCLUDE,cmake_pch>
includes = $<TARGET_PROPERTY:${name}_csim,INCLUDE_DIRECTORIES>
defines = $<TARGET_PROPERTY:${name}_csim,COMPILE_DEFINITIONS>
")
endfunction()

function(write_vitis_tops)
  get_property(tops GLOBAL PROPERTY vitis_tops)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/vitis_tops.ini CONTENT "[DEFAULT]
support = $<TARGET_PROPERTY:bench_main,SOURCES>
dut = nanet::Dut
dut_header = common/testbench.hpp
${tops}")
endfunction()
cmake_language(DEFER CALL write_vitis_tops)
