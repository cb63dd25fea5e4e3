# The card's Verilog.
file(GLOB_RECURSE card_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/hls/*.h ${PROJECT_SOURCE_DIR}/hls/*.hpp *.hpp)
if(OWN_KERNELS)
  set(own_digest ${PROJECT_BINARY_DIR}/own_sources.sha256)
endif()
add_custom_command(
  OUTPUT source_hash.hpp
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/source_hash.py source_hash.hpp ${own_digest}
  DEPENDS source_hash.py ${card_sources} ${REGISTER_SOURCES} ${own_digest}
  COMMENT "Hashing the card's sources" VERBATIM)
add_custom_target(card_headers DEPENDS source_hash.hpp)
add_dependencies(card_headers register_headers)

add_library(card INTERFACE)
add_dependencies(card card_headers)
target_include_directories(card INTERFACE .)
target_link_libraries(card INTERFACE kernels)

set(with_registers INCLUDES ${CMAKE_CURRENT_SOURCE_DIR} DEPENDS card_headers)

if(OWN_KERNELS)
  include(${PROJECT_SOURCE_DIR}/cmake/own_kernels.cmake)
  list(INSERT with_registers 1 ${PROJECT_BINARY_DIR})
endif()

if(NANET_RTL)
  foreach(links RANGE 1 4)
    set(card card_x${links})
    set(full SOURCE card.hpp TOP nanet::Card${links} ${with_registers})
    set(no_rings SOURCE card.hpp TOP nanet::Card${links}WithoutRings ${with_registers})
    nanet_rtl(${card} ${full})
    nanet_rtl(${card}_traced TRACE ${full})
    nanet_rtl(${card}_no_rings ${no_rings})
    nanet_rtl(${card}_no_rings_traced TRACE ${no_rings})
    if(links EQUAL 4)  # for the DE5-Net, and its simulation
      nanet_rtl(${card}_gbe ${full} DEFINES NANET_GBE=1)
      nanet_rtl(${card}_no_rings_gbe ${no_rings} DEFINES NANET_GBE=1)
    endif()
  endforeach()
  nanet_rtl(card_x1_raw SOURCE card.hpp TOP nanet::Card1Raw ${with_registers})
endif()

if(NANET_BENCHES)
  link_libraries(card)
  nanet_bench(register_file BENCH tb/register_file_tb.cpp HEADER register_file.hpp
    TOP nanet::ThreeLinkRegisterFile ${with_registers})
  nanet_bench(event_switch BENCH tb/event_switch_tb.cpp HEADER event_switch.hpp TOP nanet::EventSwitch)
  nanet_bench(wall_clock BENCH tb/wall_clock_tb.cpp HEADER wall_clock.hpp TOP nanet::WallClock)
  nanet_bench(host_link BENCH tb/host_link_tb.cpp HEADER host_link.hpp TOP nanet::HostLink ${with_registers})
  nanet_bench(host_link_gen3 BENCH tb/host_link_tb.cpp HEADER host_link.hpp TOP nanet::HostLinkGen3
    DEFINES NANET_PCIE_GEN3=1 ${with_registers})
endif()
