# libnanet, with its CMake package and pkg-config file: cmake --install BUILD --prefix DIR
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
find_package(Iconv REQUIRED)
find_package(Threads REQUIRED)

# Of the source interface. A built program is bound to SOVERSION, which also changes with the layout of a struct.
set(LIBRARY_VERSION 1.7.0)
set(LIBRARY_SOVERSION 3 CACHE INTERNAL "")
set(LIBRARY_VERSION ${LIBRARY_VERSION} PARENT_SCOPE)
set(CMAKE_CXX_STANDARD 17)
set(headers include/nanet.h include/nanet_transport.h ${PROJECT_SOURCE_DIR}/hls/common/nanet_layout.h)

add_custom_command(
  OUTPUT register_names.inc
  COMMAND ${Python_EXECUTABLE} -B ${REGISTER_GENERATOR} names ${CMAKE_CURRENT_BINARY_DIR}/register_names.inc
  DEPENDS ${REGISTER_SOURCES}
  COMMENT "Generating the library's table of registers" VERBATIM)
add_custom_target(register_names DEPENDS register_names.inc)

if(LINUX)
  include(nic.cmake)
endif()

function(nanet_library name type)
  add_library(${name} ${type} ${ARGN} src/nanet.cpp)
  add_dependencies(${name} register_names)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/hls PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/hls/common>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_options(${name} PRIVATE -Wall -Wextra)
  target_link_libraries(${name} PRIVATE Iconv::Iconv Threads::Threads ${CMAKE_DL_LIBS})
  if(LINUX)
    nanet_add_nic(${name})
  endif()
endfunction()

# For a shared library with a C interface.
function(nanet_export_only_calls name)
  if(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-exported_symbol,_nanet_*")
  else()
    target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  endif()
  set_target_properties(${name} PROPERTIES SOVERSION ${LIBRARY_SOVERSION})
endfunction()

nanet_library(nanet SHARED)
target_compile_options(nanet PRIVATE $<$<CONFIG:>:-O2>)
nanet_export_only_calls(nanet)
# Where it looks for libnanet_offload.
set_target_properties(nanet PROPERTIES BUILD_RPATH $ORIGIN/../offload INSTALL_RPATH $ORIGIN)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/nanet)
file(RELATIVE_PATH LIBRARY_TO_HEADERS ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(nanet.pc.in nanet.pc @ONLY)
write_basic_package_version_file(nanet-config-version.cmake
  VERSION ${LIBRARY_VERSION} COMPATIBILITY SameMajorVersion)
install(TARGETS nanet EXPORT nanet)
install(EXPORT nanet NAMESPACE nanet:: FILE nanet-targets.cmake DESTINATION ${package})
install(FILES nanet-config.cmake DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/nanet-config-version.cmake DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/nanet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${headers} TYPE INCLUDE)

# tests/library/test_sanitized.py builds and runs these.
if(doctest_FOUND)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  nanet_library(nanet_sanitized STATIC EXCLUDE_FROM_ALL)
  target_compile_options(nanet_sanitized PUBLIC ${sanitizers} -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(nanet_sanitized PUBLIC ${sanitizers})
  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/library/*.cpp)
  add_executable(library_tests EXCLUDE_FROM_ALL ${tests} ${PROJECT_SOURCE_DIR}/hls/common/tb/bench_main.cpp)
  target_include_directories(library_tests PRIVATE src ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/hls)
  target_compile_definitions(library_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
  target_link_libraries(library_tests PRIVATE nanet_sanitized doctest::doctest)
endif()
