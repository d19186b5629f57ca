add_executable(pursuit_fuzz main.cpp solvers.cpp tasks.cpp)
pursuit_configure(pursuit_fuzz)
target_link_libraries(pursuit_fuzz PRIVATE pursuit::pursuit)
target_link_options(pursuit_fuzz PRIVATE -fsanitize=fuzzer)
