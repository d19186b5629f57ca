include(FetchContent)

# Sets PURSUIT_EIGEN_INCLUDE. Eigen is header-only and private, so users of the library need none.
function(pursuit_find_eigen)
  # The wheel cmeel-eigen unpacks into a folder `cmeel.prefix` in site-packages.
  set(hints ${CMAKE_PREFIX_PATH})
  list(TRANSFORM hints APPEND /cmeel.prefix)
  find_package(Eigen3 QUIET NO_MODULE HINTS ${hints})
  if(Eigen3_FOUND AND Eigen3_VERSION VERSION_GREATER_EQUAL 3.4)
    get_target_property(include Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  else()
    FetchContent_Declare(eigen
      GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git GIT_TAG 5.0.1 GIT_SHALLOW ON
      SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(eigen)
    set(include ${eigen_SOURCE_DIR})
  endif()
  set(PURSUIT_EIGEN_INCLUDE ${include} PARENT_SCOPE)
endfunction()

macro(pursuit_find_googletest)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(googletest
    GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.18.0 GIT_SHALLOW ON
    FIND_PACKAGE_ARGS 1.18 NAMES GTest)
  FetchContent_MakeAvailable(googletest)
endmacro()
