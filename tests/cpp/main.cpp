#include <iostream>

#include "check.hpp"

int main() {
  std::size_t failed = 0;
  for (const auto& [name, test] : all_tests()) {
    try {
      test();
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << all_tests().size() - failed << " passed, " << failed << " failed\n";
  return failed > 0 || all_tests().empty() ? 1 : 0;
}
