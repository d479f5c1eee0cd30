// Needs the target's include folders and its threads, and little time to compile.
#include <collocus/core/parallel.hpp>

int main() {
  collocus::Vector values(100);
  collocus::detail::parallel_for(100, [&](collocus::Index i) { values[i] = 1; });
  return values.sum() == 100 ? 0 : 1;
}
