# libnanet_gpu, which `make gpu` builds. It installs with libnanet_offload.
if(NOT detector_macros STREQUAL "")
  message(FATAL_ERROR "libnanet_gpu is only for NA62's shape and MGP; configure it without ${detector_macros}")
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES all-major)
endif()
enable_language(CUDA)

add_library(nanet_gpu SHARED nanet_gpu.cu)
target_link_libraries(nanet_gpu PUBLIC nanet_offload PRIVATE offload_headers)
# 177 calls a variable unused when a template assigns it in braces.
target_compile_options(nanet_gpu PRIVATE -O3 --Werror=all-warnings --diag-suppress=177)
nanet_export_only_calls(nanet_gpu)
set_target_properties(nanet_gpu PROPERTIES CUDA_STANDARD 17 EXPORT_NAME gpu INSTALL_RPATH $ORIGIN)

install(TARGETS nanet_gpu EXPORT nanet_offload)
install(FILES ../include/nanet_gpu.h TYPE INCLUDE)
