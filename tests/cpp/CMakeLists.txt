option(COLLOCUS_SANITIZE "Run the tests under the address and undefined-behaviour sanitizers" OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(collocus_tests ${sources})
target_link_libraries(collocus_tests PRIVATE collocus::collocus)
if(NOT MSVC)
  # The least optimisation at which the tests run in seconds: Eigen is slow to compile.
  target_compile_options(collocus_tests PRIVATE -O1 -Wall -Wextra -Wno-maybe-uninitialized -Werror
    $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-warning-option>)
endif()
if(COLLOCUS_SANITIZE)
  target_compile_options(collocus_tests PRIVATE -fsanitize=address,undefined
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  target_link_options(collocus_tests PRIVATE -fsanitize=address,undefined)
endif()
add_test(NAME core COMMAND collocus_tests)
