cmake_minimum_required(VERSION 3.13)
project(mixed C CXX Fortran)

find_package(caliper 2.8 REQUIRED)
add_compile_options(-Wall -Wextra -pedantic -Werror)
set(CMAKE_CXX_STANDARD 11)

add_executable(mixed mixed.cpp halo.c relax.f90)
target_link_libraries(mixed caliper)
install(TARGETS mixed DESTINATION .)
