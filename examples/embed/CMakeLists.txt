cmake_minimum_required(VERSION 3.20...4.1)
project(embed LANGUAGES CXX)

# Either point COLLOCUS_SOURCE at a checkout, or CMAKE_PREFIX_PATH at an install.
if(COLLOCUS_SOURCE)
  add_subdirectory(${COLLOCUS_SOURCE} collocus)
else()
  find_package(collocus 0.1 REQUIRED)
endif()

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE collocus::collocus)
