include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pursuit)
install(TARGETS pursuit EXPORT pursuit-targets)
install(DIRECTORY include/pursuit TYPE INCLUDE)
install(EXPORT pursuit-targets NAMESPACE pursuit:: DESTINATION ${package_dir})
write_basic_package_version_file(pursuit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/pursuit-config.cmake ${PROJECT_BINARY_DIR}/pursuit-config-version.cmake
        DESTINATION ${package_dir})
