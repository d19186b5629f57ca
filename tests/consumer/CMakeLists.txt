cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES CXX)

find_package(pursuit 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_include_directories(consumer SYSTEM PRIVATE ${EIGEN})
target_link_libraries(consumer PRIVATE pursuit::pursuit)
