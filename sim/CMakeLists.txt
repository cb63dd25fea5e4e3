# The engines: one driver round the C++ card, and round each Verilated one.
function(nanet_engine name)
  add_library(engine_${name} MODULE EXCLUDE_FROM_ALL engine.cpp)
  set_target_properties(engine_${name} PROPERTIES PREFIX "" SUFFIX .so
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(engine_${name} PRIVATE card)
endfunction()

nanet_engine(csim)

if(NANET_RTL)
  foreach(card card card_traced card_no_rings card_no_rings_traced)
    nanet_engine(${card})
    target_link_libraries(engine_${card} PRIVATE model_${card})
    target_compile_definitions(engine_${card} PRIVATE NANET_RTL)
    target_compile_options(engine_${card} PRIVATE -faligned-new)  # a model is aligned to a cache line
  endforeach()
endif()
