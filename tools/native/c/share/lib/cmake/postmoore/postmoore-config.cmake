# Gives the target postmoore::postmoore, and postmoore::fortran where the project has enabled Fortran.
get_filename_component(_postmoore_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET postmoore::postmoore)
  add_library(postmoore::postmoore SHARED IMPORTED)
  set_target_properties(postmoore::postmoore PROPERTIES
    IMPORTED_LOCATION "${_postmoore_prefix}/lib/libpostmoore.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_postmoore_prefix}/include")
endif()

# A compiled Fortran module fits only the compiler that made it, so the project's own makes it.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET postmoore::fortran)
  add_library(postmoore_fortran STATIC "${_postmoore_prefix}/include/postmoore.f90")
  set_target_properties(postmoore_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/postmoore-modules" POSITION_INDEPENDENT_CODE ON)
  target_include_directories(postmoore_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/postmoore-modules")
  target_link_libraries(postmoore_fortran PUBLIC postmoore::postmoore)
  add_library(postmoore::fortran ALIAS postmoore_fortran)
endif()
