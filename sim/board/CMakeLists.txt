# board_<card>: the DE5-Net's top level round a card's Verilated model, for board_sim/. With _gen3, as with PCIE=gen3.
set(project ${PROJECT_SOURCE_DIR}/integration/de5net)
file(GLOB verilog CONFIGURE_DEPENDS ${project}/rtl/*.v ${project}/vendor/*.v stand_ins/*.svh board_bench.sv)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/board_sim/verilate.py)
set(rtl ${PROJECT_BINARY_DIR}/rtl)

set(macros_card_x4_no_rings -DNANET_SMA_OUTPUT)  # as with SMA=pulse
set(macros_card_x4_no_rings_gen3 -DNANET_PCIE_GEN3)
foreach(board card_x1 card_x4_no_rings card_x4_no_rings_gbe card_x4_no_rings_gen3)
  string(REPLACE _gen3 "" card ${board})
  string(REPLACE ${card} host_link host_link ${board})
  set(kernels ${rtl}/${host_link}/${host_link}.v ${rtl}/link_fault/link_fault.v)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${board})
  add_custom_command(
    OUTPUT ${out}/all.cpp ${out}/Vbench.h
    COMMAND ${Python_EXECUTABLE} ${script} ${out} ${rtl}/${card}/${card}.v ${kernels} ${macros_${board}}
    DEPENDS ${script} ${verilog} ${rtl}/${card}/${card}.v ${kernels} ${TOOL_STAMPS}/verilator
            verilog_${card} verilog_${host_link} verilog_link_fault
    COMMENT "Verilating the board round ${board}" VERBATIM)
  set_source_files_properties(${out}/all.cpp PROPERTIES COMPILE_OPTIONS -w)

  add_library(board_${board} MODULE EXCLUDE_FROM_ALL board.cpp ${out}/all.cpp)
  set_target_properties(board_${board} PROPERTIES PREFIX "" SUFFIX .so CXX_STANDARD 17
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(board_${board} PRIVATE ${PROJECT_SOURCE_DIR}/hls)
  target_include_directories(board_${board} SYSTEM PRIVATE ${out})
  target_compile_options(board_${board} PRIVATE -O1 -Wall -Wextra)
  target_link_libraries(board_${board} PRIVATE model_${card})
endforeach()
target_compile_definitions(board_card_x4_no_rings_gbe PRIVATE NANET_GBE=1)
target_compile_definitions(board_card_x4_no_rings_gen3 PRIVATE NANET_PCIE_GEN3=1)

if(NANET_BENCHES)
  nanet_bench(stand_ins BENCH stand_ins_tb.cpp)

  set(out ${CMAKE_CURRENT_BINARY_DIR}/oscillator)
  set(setup ${CMAKE_CURRENT_SOURCE_DIR}/oscillator_bench.sv)
  foreach(module si570_setup si570_scaler i2c_master synchroniser)
    list(APPEND setup ${project}/rtl/${module}.v)
  endforeach()
  add_custom_command(
    OUTPUT ${out}/Voscillator__ALL.a
    COMMAND verilator --cc --build -O3 --x-initial unique --prefix Voscillator --Mdir ${out} -MAKEFLAGS -s ${setup}
    DEPENDS ${setup} ${TOOL_STAMPS}/verilator
    COMMENT "Verilating the Si570's set-up" VERBATIM)
  add_custom_target(verilate_oscillator DEPENDS ${out}/Voscillator__ALL.a)
  add_bench_executable(cosim oscillator oscillator_tb.cpp)
  add_dependencies(oscillator_cosim verilate_oscillator)
  target_include_directories(oscillator_cosim SYSTEM PRIVATE ${out})
  target_link_libraries(oscillator_cosim PRIVATE ${out}/Voscillator__ALL.a verilated)
endif()
