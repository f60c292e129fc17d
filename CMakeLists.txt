cmake_minimum_required(VERSION 3.20)
project(mayfly VERSION 0.2.0 LANGUAGES C)

option(MAYFLY_TESTS "Build the tests and the load generator" OFF)
option(MAYFLY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MAYFLY_FUZZ "With the tests, build the fuzzers; needs clang and MAYFLY_SANITIZE" OFF)
option(MAYFLY_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Assertions stay on: a node that stops is replaced, but one that carries on wrongly is believed.
set(CMAKE_C_FLAGS_RELEASE "-O3 -g")
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

add_compile_definitions(_GNU_SOURCE MAYFLY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wformat=2 -Wundef -Wimplicit-fallthrough -Wno-missing-field-initializers
                    $<$<BOOL:${MAYFLY_WERROR}>:-Werror>)
# On arm64 the compiler would fuse products with sums, which rounds an estimate or a score differently.
add_compile_options(-ffp-contract=off)
if(MAYFLY_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(MAYFLY_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(ssl REQUIRED IMPORTED_TARGET libssl>=3.0)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=2.14)
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.1 lua5.1-cjson lua5.1-bitop)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
find_program(PROTOC protoc REQUIRED)

# Builds the folder `name` as a library. It sees its own headers and those of the libraries that it
# links, and no others, so an import that points the wrong way does not compile.
function(add_layer name)
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  set(generated ${PROJECT_BINARY_DIR}/generated/${name})
  file(MAKE_DIRECTORY ${headers} ${generated})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${headers}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "^node/io/|/main\\.c$")
  file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${name}/*.proto)
  foreach(schema ${schemas})
    string(REPLACE ".proto" ".pb-c" stem ${generated}/${schema})
    add_custom_command(OUTPUT ${stem}.c ${stem}.h DEPENDS ${schema}
                       COMMAND ${PROTOC} -I${PROJECT_SOURCE_DIR} --c_out=${generated} ${PROJECT_SOURCE_DIR}/${schema})
    set_source_files_properties(${stem}.c PROPERTIES COMPILE_OPTIONS -w)
    list(APPEND sources ${stem}.c)
  endforeach()

  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${headers})
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Lets that layer compile files in: `#include "FILE.inc"` gives one as a list of characters.
function(embed layer)
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes ${bytes})
    file(CONFIGURE OUTPUT generated/${layer}/${file}.inc CONTENT "@bytes@" @ONLY)
  endforeach()
endfunction()

add_layer(keyspace m)
add_layer(replication keyspace PkgConfig::protobuf PkgConfig::xxhash PkgConfig::crypto)
add_layer(cluster replication)
add_layer(node cluster PkgConfig::lua PkgConfig::jansson)
file(GLOB page_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} node/http/page/*)
embed(node ${page_files})

# Of the server's code, only the program itself links libuv and threads.
file(GLOB io_sources CONFIGURE_DEPENDS node/io/*.c)
add_executable(mayfly-server node/main.c ${io_sources})
target_link_libraries(mayfly-server PRIVATE node PkgConfig::uv PkgConfig::microhttpd PkgConfig::ssl Threads::Threads)

# The operator's tool.
add_layer(deploy cluster PkgConfig::hiredis PkgConfig::ssl PkgConfig::jansson Threads::Threads)
embed(deploy deploy/cli/drill/page.html)
add_executable(mayfly deploy/cli/main.c)
target_link_libraries(mayfly PRIVATE deploy)

include(deploy/package/package.cmake)

if(MAYFLY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
