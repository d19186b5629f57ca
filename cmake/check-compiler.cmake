# Stops with one message, where an older compiler would print hundreds of errors.
block()
  set(min_version_GNU 16)
  set(min_version_Clang 22)
  set(min_version ${min_version_${CMAKE_CXX_COMPILER_ID}})
  if(NOT min_version OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS min_version)
    message(FATAL_ERROR
      "pursuit requires GCC ${min_version_GNU} or clang ${min_version_Clang}, or newer, but "
      "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Set the "
      "environment variable CXX to a supported compiler, and use a new build directory.")
  endif()
endblock()
