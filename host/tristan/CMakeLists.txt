# libnanet_tristan. It installs beside libnanet: cmake --install BUILD/host/tristan --prefix DIR
include(GNUInstallDirs)
find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)

add_library(nanet_tristan SHARED src/nanet_tristan.cpp)
nanet_export_only_calls(nanet_tristan)
install(TARGETS nanet_tristan)
install(FILES include/nanet_tristan.h TYPE INCLUDE)

add_executable(bench_receiver EXCLUDE_FROM_ALL bench/receiver.cpp)
target_link_libraries(bench_receiver PRIVATE nanet)

foreach(target nanet_tristan bench_receiver)
  target_include_directories(${target} PRIVATE include ../libnanet/include ../libnanet/src ${PROJECT_SOURCE_DIR}/hls/common)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O2>)
  target_link_libraries(${target} PRIVATE Threads::Threads)
endforeach()
