# The engines: one driver round the C++ card, and round each Verilated one. Each is built only when asked for.
function(nanet_engine name links)
  add_library(engine_${name} MODULE EXCLUDE_FROM_ALL engine.cpp)
  set_target_properties(engine_${name} PROPERTIES PREFIX "" SUFFIX .so
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(engine_${name} PRIVATE card)
  target_include_directories(engine_${name} PRIVATE ${PROJECT_SOURCE_DIR}/host/libnanet/include)
  target_compile_definitions(engine_${name} PRIVATE NANET_LINKS=${links})
endfunction()

function(nanet_verilator_engine card links)
  nanet_engine(${card} ${links})
  target_link_libraries(engine_${card} PRIVATE model_${card})
  target_compile_definitions(engine_${card} PRIVATE NANET_RTL)
  target_compile_options(engine_${card} PRIVATE -faligned-new)  # a model is aligned to a cache line
endfunction()

foreach(links RANGE 1 4)
  nanet_engine(csim_x${links} ${links})
  if(NANET_RTL)
    foreach(variant "" _traced _no_rings _no_rings_traced)
      nanet_verilator_engine(card_x${links}${variant} ${links})
    endforeach()
  endif()
endforeach()
if(NANET_RTL)
  nanet_verilator_engine(card_x1_raw 1)
endif()

if(NANET_RTL AND NANET_BENCHES)
  add_subdirectory(board)
endif()
