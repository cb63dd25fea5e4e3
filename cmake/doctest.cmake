# Looks for doctest, which only tests need. If it is installed later, the next build configures the folder again.
find_package(doctest QUIET)
if(NOT doctest_FOUND)
  cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST prefixes)
  list(APPEND prefixes ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH})
  list(TRANSFORM prefixes APPEND /include/doctest/doctest.h)
  file(GLOB doctest_headers CONFIGURE_DEPENDS ${prefixes})
endif()
