# libnanet_offload. It installs beside libnanet: cmake --install BUILD/host/offload --prefix DIR
include(GNUInstallDirs)
find_package(Iconv REQUIRED)
find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)

set(NANET_USUAL_BUILD "" CACHE PATH "Another build folder, whose libnanet serves this one too")
set(detector_macros "${KERNEL_MACROS}")
list(FILTER detector_macros EXCLUDE REGEX "HISTOGRAM_SEARCH|TRIPLET_ENGINES")

# It shares libnanet's errors, register table and geometry reader, and the kernels' constants.
add_library(offload_headers INTERFACE)
if(NANET_USUAL_BUILD)
  set(libnanet_folder ${NANET_USUAL_BUILD}/host/libnanet)
  set(libnanet $<BUILD_INTERFACE:${libnanet_folder}/libnanet${CMAKE_SHARED_LIBRARY_SUFFIX}>
    $<INSTALL_INTERFACE:nanet::nanet>)
else()
  set(libnanet_folder ${PROJECT_BINARY_DIR}/host/libnanet)
  set(libnanet nanet)
  add_dependencies(offload_headers register_names)
endif()
target_compile_definitions(offload_headers INTERFACE ${detector_macros})
target_include_directories(offload_headers INTERFACE include src ../libnanet/include ../libnanet/src
  ${libnanet_folder} ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/hls ${PROJECT_SOURCE_DIR}/hls/common)
target_link_libraries(offload_headers INTERFACE Iconv::Iconv Threads::Threads)
# Neither -fno changes a result. They let square roots and quotients into vector loops.
# Vectors are passed only to functions that are always inlined, so their ABI does not matter.
target_compile_options(offload_headers INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-psabi;-fopenmp-simd;-fno-math-errno;-fno-trapping-math>")

add_library(nanet_offload SHARED src/nanet_offload.cpp)
target_compile_options(nanet_offload PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_link_libraries(nanet_offload PUBLIC ${libnanet} PRIVATE offload_headers $<TARGET_NAME_IF_EXISTS:quick_build>)
target_include_directories(nanet_offload PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
nanet_export_only_calls(nanet_offload)
set_target_properties(nanet_offload PROPERTIES EXPORT_NAME offload
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

# Any format but MGP goes through the card's own kernels, which are compiled as they are for the card.
if(NANET_SRS OR NANET_OWN_DECODER)
  add_library(offload_kernels OBJECT kernels/board_kernels.cpp)
  set_target_properties(offload_kernels PROPERTIES CXX_STANDARD 14
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_definitions(offload_kernels PRIVATE ${detector_macros})
  target_include_directories(offload_kernels PRIVATE kernels src)
  target_link_libraries(offload_kernels PRIVATE card)
  target_link_libraries(nanet_offload PRIVATE offload_kernels)
endif()

configure_file(nanet-offload.pc.in nanet-offload.pc @ONLY)
install(TARGETS nanet_offload EXPORT nanet_offload)
install(EXPORT nanet_offload NAMESPACE nanet:: FILE nanet-offload-targets.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nanet)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/nanet-offload.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES include/nanet_offload.h TYPE INCLUDE)

if(NANET_GPU)
  add_subdirectory(gpu)
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/tests/offload)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/offload tests)
endif()
