# Reception on a network interface. AF_XDP is built in if libxdp, libbpf and clang are there.
option(NANET_XDP "Build the AF_XDP back end, if its libraries are installed" ON)

# So that the next build notices when they have been installed or removed.
file(GLOB ignored CONFIGURE_DEPENDS /usr/include/xdp/xsk.h /usr/include/bpf/libbpf.h /usr/bin/clang /usr/bin/clang-[0-9]*)
find_path(xdp_headers xdp/xsk.h NO_CACHE)
find_library(libxdp xdp NO_CACHE)
find_library(libbpf bpf NO_CACHE)
find_program(bpf_compiler NAMES clang clang-19 NO_CACHE)

if(NANET_XDP AND xdp_headers AND libxdp AND libbpf AND bpf_compiler)
  set(with_xdp TRUE)
  set(forwarder ${CMAKE_CURRENT_SOURCE_DIR}/src/nic/forwarder.bpf.c)
  # The kernel's headers include <asm/types.h>, which Debian keeps in a folder for each architecture.
  list(TRANSFORM CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE system_headers)
  add_custom_command(
    OUTPUT forwarder.inc
    COMMAND ${bpf_compiler} -target bpf -O2 -g -Wall -idirafter${xdp_headers} ${system_headers} -c ${forwarder} -o forwarder.o
    COMMAND ${Python_EXECUTABLE} -c "print(*open('forwarder.o', 'rb').read(), sep=',', file=open('forwarder.inc', 'w'))"
    DEPENDS ${forwarder}
    COMMENT "Compiling the XDP program" VERBATIM)
  add_custom_target(xdp_program DEPENDS forwarder.inc)
endif()

function(nanet_add_nic name)
  target_sources(${name} PRIVATE src/nic/nic.cpp src/nic/sockets.cpp src/nic/xdp.cpp)
  target_include_directories(${name} PRIVATE src ${PROJECT_SOURCE_DIR}/host/offload/include)
  target_compile_definitions(${name} PRIVATE NANET_WITH_NIC NANET_SOVERSION="${LIBRARY_SOVERSION}")
  if(with_xdp)
    add_dependencies(${name} xdp_program)
    target_compile_definitions(${name} PRIVATE NANET_WITH_XDP)
    target_include_directories(${name} SYSTEM PRIVATE ${xdp_headers})
    target_link_libraries(${name} PRIVATE ${libxdp} ${libbpf})
  endif()
endfunction()
