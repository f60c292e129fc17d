file(GLOB sources CONFIGURE_DEPENDS load/*.c)
add_executable(mayfly-load ${sources})
target_link_libraries(mayfly-load PRIVATE keyspace PkgConfig::ssl PkgConfig::crypto)
