# What `cmake --install` installs, and the Debian package of the same: cmake --build build --target package
include(GNUInstallDirs)

# Each of these is written from what a program says under --help, so a cross build has none.
set(described ${PROJECT_BINARY_DIR}/package)
set(descriptions)
foreach(name mayfly.1.gz mayfly-server.1.gz mayfly.conf.5.gz mayfly.conf)
  add_custom_command(OUTPUT ${described}/${name}
                     COMMAND ${CMAKE_CURRENT_LIST_DIR}/describe ${PROJECT_BINARY_DIR} ${described}/${name}
                     DEPENDS mayfly mayfly-server ${CMAKE_CURRENT_LIST_DIR}/describe VERBATIM)
  list(APPEND descriptions ${described}/${name})
endforeach()
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_target(descriptions ALL DEPENDS ${descriptions})
endif()

install(TARGETS mayfly mayfly-server)
install(FILES ${described}/mayfly.1.gz ${described}/mayfly-server.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${described}/mayfly.conf.5.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
# The config goes in as a sample, since CONFIG REWRITE edits the real one, which no upgrade may then replace.
install(FILES ${described}/mayfly.conf deploy/prometheus/rules.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/mayfly)
install(FILES deploy/package/mayfly.service DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Mayfly maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "replicated cache that Redis clients use unchanged")
set(CPACK_PACKAGE_DESCRIPTION "Keys die on time and stay dead, and a failover undoes nothing that was\nacknowledged. This holds the server, and the tool that looks after a cluster.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-tools)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/postinst ${CMAKE_CURRENT_LIST_DIR}/prerm
                                       ${CMAKE_CURRENT_LIST_DIR}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
include(CPack)
