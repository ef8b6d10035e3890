# caliper-rs: the target `caliper`, for find_package(caliper). It needs CMake 3.13.

get_filename_component(_caliper_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(caliper_INCLUDE_DIR "${_caliper_prefix}/include")
set(caliper_LIB_DIR "${_caliper_prefix}/lib")

# A Fortran module serves only the compiler that made it, so the project's own makes it again.
function(_caliper_compile_module folder)
  set(sources "${caliper_INCLUDE_DIR}/caliper/fortran")
  if(NOT "${sources}/caliper_mod.f90" IS_NEWER_THAN "${folder}/libcaliper_mod.a")
    return()
  endif()
  file(MAKE_DIRECTORY "${folder}")
  execute_process(
    COMMAND "${CMAKE_Fortran_COMPILER}" ${CMAKE_Fortran_COMPILE_OPTIONS_PIC} -O2 -c
            "${sources}/caliper_rs_c.f90" "${sources}/caliper_mod.f90"
    WORKING_DIRECTORY "${folder}"
    RESULT_VARIABLE failure OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT failure)
    execute_process(
      COMMAND "${CMAKE_AR}" rcs libcaliper_mod.a caliper_rs_c.o caliper_mod.o
      WORKING_DIRECTORY "${folder}"
      RESULT_VARIABLE failure OUTPUT_VARIABLE output ERROR_VARIABLE output)
  endif()
  if(failure)
    message(WARNING "The module caliper_mod of caliper-rs could not be built: ${failure}\n${output}")
  endif()
endfunction()

if(NOT TARGET caliper)
  set(_caliper_module "${CMAKE_BINARY_DIR}/caliper-fortran")
  if(CMAKE_Fortran_COMPILER_LOADED)
    _caliper_compile_module("${_caliper_module}")
  endif()
  if(EXISTS "${_caliper_module}/libcaliper_mod.a")
    set(_caliper_archive "${_caliper_module}/libcaliper_mod.a")
  else()
    set(_caliper_module "${caliper_INCLUDE_DIR}/caliper/fortran")
    set(_caliper_archive "${caliper_LIB_DIR}/libcaliper_mod.a")
  endif()

  # The options come first on the linker's line. The library sees MPI calls only if it is loaded
  # before MPI's, in whatever order the project names the two. They also outlast `make install`,
  # which takes CMake's own search path out of a program.
  set(_caliper_library "${caliper_LIB_DIR}/libcaliper.so")
  add_library(caliper INTERFACE IMPORTED)
  set_target_properties(caliper PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${caliper_INCLUDE_DIR};${_caliper_module}"
    INTERFACE_LINK_LIBRARIES "${_caliper_archive};${_caliper_library}"
    INTERFACE_LINK_OPTIONS
      "LINKER:--push-state,--no-as-needed,${_caliper_library},--pop-state,-rpath,${caliper_LIB_DIR}")

  # Older releases of Caliper had a library of this name.
  add_library(caliper-mpi INTERFACE IMPORTED)
  set_target_properties(caliper-mpi PROPERTIES INTERFACE_LINK_LIBRARIES caliper)
endif()
