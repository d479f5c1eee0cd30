cmake_minimum_required(VERSION 3.20...4.1)
project(collocus VERSION 0.1.0 LANGUAGES CXX)

option(COLLOCUS_OPENMP "Use OpenMP where the compiler has it" ON)
option(COLLOCUS_SYSTEM_EIGEN "Use the embedder's Eigen3::Eigen, not the vendored copy" OFF)
option(COLLOCUS_PYTHON "Build the Python modules" OFF)
option(COLLOCUS_TESTS "Build the C++ tests" OFF)

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(collocus INTERFACE)
add_library(collocus::collocus ALIAS collocus)
target_compile_features(collocus INTERFACE cxx_std_17)
target_include_directories(collocus INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Installed under our own folder, so that it never shadows another Eigen in the same prefix.
set(eigen_destination ${CMAKE_INSTALL_INCLUDEDIR}/collocus/third_party)
if(COLLOCUS_SYSTEM_EIGEN)
  if(NOT TARGET Eigen3::Eigen)
    find_package(Eigen3 REQUIRED NO_MODULE)
  endif()
  target_link_libraries(collocus INTERFACE Eigen3::Eigen)
else()
  target_include_directories(collocus SYSTEM INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/third_party/eigen>
    $<INSTALL_INTERFACE:${eigen_destination}>)
endif()

find_package(Threads REQUIRED)
target_link_libraries(collocus INTERFACE Threads::Threads)

set(COLLOCUS_USES_OPENMP OFF)
if(COLLOCUS_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    set(COLLOCUS_USES_OPENMP ON)
    target_link_libraries(collocus INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()

if(COLLOCUS_PYTHON)
  add_subdirectory(cpp/bindings)
  # collocus.get_include() is one folder that holds both trees.
  install(DIRECTORY cpp/include/ cpp/third_party/eigen/ DESTINATION collocus/include)
else()
  set(config_destination ${CMAKE_INSTALL_DATADIR}/cmake/collocus)
  install(DIRECTORY cpp/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  if(NOT COLLOCUS_SYSTEM_EIGEN)
    install(DIRECTORY cpp/third_party/eigen/ DESTINATION ${eigen_destination})
  endif()
  install(TARGETS collocus EXPORT collocusTargets)
  install(EXPORT collocusTargets NAMESPACE collocus:: DESTINATION ${config_destination})
  configure_package_config_file(cmake/collocusConfig.cmake.in collocusConfig.cmake
    INSTALL_DESTINATION ${config_destination})
  write_basic_package_version_file(collocusConfigVersion.cmake
    COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(FILES ${PROJECT_BINARY_DIR}/collocusConfig.cmake
    ${PROJECT_BINARY_DIR}/collocusConfigVersion.cmake DESTINATION ${config_destination})
endif()

if(COLLOCUS_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
