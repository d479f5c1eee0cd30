# A project that embeds the checkout, as a user's would.
cmake_minimum_required(VERSION 3.20...4.1)
project(small LANGUAGES CXX)
add_subdirectory(../.. collocus)
add_executable(small main.cpp)
target_link_libraries(small PRIVATE collocus::collocus)
