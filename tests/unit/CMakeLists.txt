function(add_unit_test name layer)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${layer} PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endfunction()

# One program for each <layer>/**/*_test.c, linked to that layer alone: keyspace/heap_test.c is unit-keyspace-heap.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
foreach(source ${sources})
  string(REGEX MATCH "^[^/]+" layer ${source})
  string(REGEX REPLACE "_test\\.c$" "" name unit-${source})
  string(REPLACE "/" "-" name ${name})
  add_unit_test(${name} ${layer} ${source})
endforeach()

# The loader picks the loops for the newest processor, so the portable ones need a program of their own.
add_unit_test(unit-node-commands-portable_loops node node/commands/vector_loops_test.c
              ${PROJECT_SOURCE_DIR}/node/commands/bits.c ${PROJECT_SOURCE_DIR}/node/commands/registers.c)
target_compile_definitions(unit-node-commands-portable_loops PRIVATE MAYFLY_PORTABLE)
