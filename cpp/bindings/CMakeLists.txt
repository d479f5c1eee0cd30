find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

option(COLLOCUS_AVX2 "Also build an AVX2 module on x86-64, chosen at import" ON)
set(COLLOCUS_BASELINE_OPTIONS "" CACHE STRING "Further compiler options for the baseline module")

function(add_core variant)
  set(name _core_${variant})
  pybind11_add_module(${name} NO_EXTRAS
    estimate.cpp feasible.cpp regions.cpp quadrature.cpp clusters.cpp module.cpp)
  target_link_libraries(${name} PRIVATE collocus::collocus)
  # Eigen's own threading would make results depend on the number of threads.
  target_compile_definitions(${name} PRIVATE COLLOCUS_MODULE=${name} EIGEN_DONT_PARALLELIZE)
  target_compile_options(${name} PRIVATE ${ARGN} $<$<CXX_COMPILER_ID:GNU,Clang>:-fno-math-errno>)
  install(TARGETS ${name} DESTINATION collocus)
endfunction()

# Eigen picks its vector width in the preprocessor, so each instruction set needs its own binary.
add_core(baseline ${COLLOCUS_BASELINE_OPTIONS})
if(COLLOCUS_AVX2 AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT MSVC
   AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  add_core(avx2 -mavx2 -mfma)
  Python_add_library(_cpu MODULE WITH_SOABI cpu.cpp)
  install(TARGETS _cpu DESTINATION collocus)
endif()
