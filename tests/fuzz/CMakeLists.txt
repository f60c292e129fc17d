if(NOT MAYFLY_FUZZ)
  return()
endif()

# config.c becomes fuzz-config. A fuzzer writes to its corpus, so it gets a copy of its seeds:
#   build/fuzz/fuzz-config build/fuzz/corpus/config
file(COPY seeds/ DESTINATION ${PROJECT_BINARY_DIR}/corpus)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_custom_target(fuzzers)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/corpus/${name})
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE node)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
