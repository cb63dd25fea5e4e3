# The register map's headers, and the card's Verilog.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/nanet_registers.h ${CMAKE_CURRENT_BINARY_DIR}/register_table.hpp)
file(GLOB register_map CONFIGURE_DEPENDS registers/*.rdl)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/registers/generate.py headers ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS registers/generate.py ${register_map}
  COMMENT "Generating the register headers" VERBATIM)
add_custom_target(register_headers DEPENDS ${generated})

add_library(card INTERFACE)
add_dependencies(card register_headers)
target_include_directories(card INTERFACE .)
target_include_directories(card SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(card INTERFACE kernels)

set(with_registers INCLUDES ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR} DEPENDS register_headers)

if(NANET_RTL)
  nanet_rtl(card SOURCE card.hpp TOP nanet::Card ${with_registers})
  nanet_rtl(card_traced SOURCE card.hpp TOP nanet::Card TRACE ${with_registers})
  nanet_rtl(card_no_rings SOURCE card.hpp TOP nanet::CardWithoutRings ${with_registers})
  nanet_rtl(card_no_rings_traced SOURCE card.hpp TOP nanet::CardWithoutRings TRACE ${with_registers})
endif()

if(NANET_BENCHES)
  link_libraries(card)
  nanet_bench(register_file BENCH register_file_tb.cpp HEADER register_file.hpp TOP nanet::RegisterFile
    ${with_registers})
  nanet_bench(event_switch BENCH event_switch_tb.cpp HEADER event_switch.hpp TOP nanet::EventSwitch)
endif()
