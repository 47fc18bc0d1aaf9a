cmake_minimum_required(VERSION 3.18)
project(waves C Fortran)
find_package(postmoore REQUIRED)

add_executable(wave_c wave.c)
target_link_libraries(wave_c postmoore::postmoore m)

add_executable(wave_fortran wave.f90)
target_link_libraries(wave_fortran postmoore::fortran)
