option(COLLOCUS_SANITIZE "Run the tests under the address and undefined-behaviour sanitizers" OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(collocus_tests ${sources})
target_link_libraries(collocus_tests PRIVATE collocus::collocus)
# As one translation unit, the tests instantiate Eigen's templates only once.
set_target_properties(collocus_tests PROPERTIES UNITY_BUILD ON)
if(NOT MSVC)
  target_compile_options(collocus_tests PRIVATE -Wall -Wextra -Wpedantic -Werror)
endif()
if(COLLOCUS_SANITIZE)
  target_compile_options(collocus_tests PRIVATE -fsanitize=address,undefined
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  target_link_options(collocus_tests PRIVATE -fsanitize=address,undefined)
endif()
add_test(NAME core COMMAND collocus_tests)

# Built on request, as the target each_header: every header compiles alone, without warnings.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/include/*.hpp)
add_library(each_header OBJECT EXCLUDE_FROM_ALL)
foreach(header ${headers})
  string(MAKE_C_IDENTIFIER ${header} name)
  file(CONFIGURE OUTPUT alone/${name}.cpp CONTENT "#include <${header}>\n")
  target_sources(each_header PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${name}.cpp)
endforeach()
target_link_libraries(each_header PRIVATE collocus::collocus)
target_compile_options(each_header PRIVATE -fsyntax-only -Wall -Wextra -Wpedantic -Werror)
