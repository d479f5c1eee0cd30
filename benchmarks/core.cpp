// Times the core with no Python: core SCALE, where the usual size is 1.
#include <chrono>
#include <collocus/collocus.hpp>
#include <cstdio>
#include <cstdlib>

using namespace collocus;

template <class Work>
void time_it(const char* name, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  std::printf("%s|%g\n", name,
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

int main(int count, char** arguments) {
  const double scale = count > 1 ? std::atof(arguments[1]) : 1;
  detail::Random random(0);
  const Matrix x = Matrix::NullaryExpr(static_cast<Index>(1e5 * scale), 6,
                                       [&] { return std::exp(random.normal() / 2); });
  const Matrix a = Matrix::NullaryExpr(120, 20, [&] { return random.normal(); });
  const Vector b = Vector::Ones(120);
  PcaOptions pca;
  pca.k = 60;
  Rule rule;
  time_it("pca_rule", [&] { pca_rule({x}, pca); });
  time_it("kernel_rule", [&] { rule = kernel_rule({x}, {{60}}); });
  time_it("estimate", [&] { estimate({x}, rule, Vector(rule.nodes.rowwise().norm())); });
  time_it("sample a polytope", [&] { sample(Polytope{a, b}, {static_cast<Index>(2e4 * scale)}); });
}
