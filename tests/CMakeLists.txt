pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Tests include their own helpers as "tests/...".
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/tests)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/tests/tests SYMBOLIC)
include_directories(${PROJECT_BINARY_DIR}/include/tests)

file(GLOB suites RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(suite ${suite} DIRECTORY)
  add_subdirectory(${suite})
endforeach()
