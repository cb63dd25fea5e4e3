cmake_minimum_required(VERSION 3.25)
project(nanet_hls LANGUAGES CXX)

option(NANET_BENCHES "Build the C++ testbenches (needs doctest)" OFF)
option(NANET_RTL "Generate and simulate RTL (needs clang, XLS and Verilator)" OFF)
option(NANET_GPU "Build libnanet_gpu (needs NVIDIA's nvcc)" OFF)
option(NANET_HISTOGRAM_SEARCH "Find rings with the histogram search instead of triplets" OFF)
set(NANET_TRIPLET_ENGINES "" CACHE STRING "Triplets tried a clock: 1, 2, 4, 8 or 16; 16 if empty")

# What the compiler and synthesis are both told.
set(KERNEL_MACROS "")
if(NANET_HISTOGRAM_SEARCH)
  list(APPEND KERNEL_MACROS -DNANET_HISTOGRAM_SEARCH=1)
endif()
if(NANET_TRIPLET_ENGINES)
  list(APPEND KERNEL_MACROS -DNANET_TRIPLET_ENGINES=${NANET_TRIPLET_ENGINES})
endif()
# The detector's sizes. hls/common/detector.hpp describes them, and has NA62's for those that are empty.
foreach(size BOARDS CHANNELS_PER_BOARD QUEUE_WORDS VALUES SORTER_PLACES SRS)
  set(NANET_${size} "" CACHE STRING "See hls/common/detector.hpp")
  if(NOT NANET_${size} STREQUAL "")
    list(APPEND KERNEL_MACROS -DNANET_${size}=${NANET_${size}})
  endif()
endforeach()
# The kinds of link, other than 10GbE. integration/usual_link.hpp makes the choice.
foreach(link GBE KM3LINK APELINK)
  option(NANET_${link} "See integration/usual_link.hpp" OFF)
  if(NANET_${link})
    list(APPEND KERNEL_MACROS -DNANET_${link}=1)
  endif()
endforeach()
# The user's kernels. cmake/own_kernels.cmake says how they come in.
set(OWN_KERNELS "")
set(own_macros NANET_OWN_DECODER NANET_FILTER NANET_CLASSIFIER)
set(own_structs Decoder Filter Classifier)
foreach(macro struct IN ZIP_LISTS own_macros own_structs)
  if(${macro})
    list(APPEND KERNEL_MACROS -D${macro}=1)
    list(APPEND OWN_KERNELS ${struct})
  endif()
endforeach()
if(OWN_KERNELS)
  list(APPEND KERNEL_MACROS -DNANET_OWN_KERNELS=1)
endif()

set(CMAKE_CXX_STANDARD 14)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

# The folder of hls2rtl and rtl2vhdl. In an installed package, that is site-packages.
set(SYNTH_DIR ${PROJECT_SOURCE_DIR}/synth)
if(NOT EXISTS ${SYNTH_DIR})
  cmake_path(SET SYNTH_DIR NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
endif()

# AMD's headers, for C simulation.
execute_process(
  COMMAND ${Python_EXECUTABLE} -B -c "import sys
sys.path.insert(0, sys.argv[1])
from hls2rtl import tools
print(*tools.simulation_include_dirs(), sep=';', end='')" ${SYNTH_DIR}
  OUTPUT_VARIABLE SIMULATION_INCLUDE_DIRS
  COMMAND_ERROR_IS_FATAL ANY)

include(cmake/registers.cmake)

# All that a kernel needs: the hls folder, the structs of its registers and the vendor's headers.
add_library(kernels INTERFACE)
add_dependencies(kernels register_headers)
target_include_directories(kernels INTERFACE hls)
target_compile_definitions(kernels INTERFACE ${KERNEL_MACROS})
target_include_directories(kernels SYSTEM INTERFACE ${GENERATED_HEADERS} ${SIMULATION_INCLUDE_DIRS})
# ap_uint does not zero itself. A block starts from zeroed memory, like a static, and GCC must not skip that.
target_compile_options(kernels INTERFACE $<$<CXX_COMPILER_ID:GNU>:-fno-lifetime-dse>)
target_compile_options(kernels INTERFACE -O1 -Wall -Wextra -Wno-unknown-pragmas
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
# The vendor's std::complex<ap_int> does not compile with libc++, as on macOS. These include guards leave it out.
target_compile_options(kernels INTERFACE
  "$<$<NOT:$<CXX_COMPILER_ID:GNU>>:-D__AP_INT_SPECIAL_H__;-D__AP_FIXED_SPECIAL_H__>")

include(cmake/doctest.cmake)

if(NANET_RTL)
  include(cmake/rtl.cmake)
endif()

if(NANET_BENCHES)
  enable_testing()
  include(cmake/benches.cmake)
  include(cmake/vitis.cmake)
  file(GLOB blocks CONFIGURE_DEPENDS hls/*/CMakeLists.txt)
  foreach(block ${blocks})
    cmake_path(GET block PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endif()

add_subdirectory(integration)
add_subdirectory(sim)
add_subdirectory(host/libnanet)
add_subdirectory(host/offload)
if(LINUX)
  add_subdirectory(host/tristan)
endif()
