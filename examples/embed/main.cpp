// Samples a triangle, picks 20 weighted runs, and integrates a function with its error bar.
#include <cmath>
#include <collocus/collocus.hpp>
#include <iomanip>
#include <iostream>

int main() {
  // x >= 0, y >= 0 and x + y <= 1. A View reads the caller's memory, here row by row.
  const double a[] = {-1, 0, 0, -1, 1, 1};
  const double b[] = {0, 0, 1};
  collocus::WalkOptions walk;
  walk.n = 20'000;
  const collocus::Draws draws = collocus::sample(collocus::Polytope{{a, 3, 2}, {b, 3, 1}}, walk);
  if (!draws.converged) return 1;

  const collocus::Samples samples{draws.points};
  collocus::KernelOptions options;
  options.k = 20;
  const collocus::Rule rule = collocus::kernel_rule(samples, options);

  const collocus::Vector y = rule.nodes.rowwise().sum().array().exp();
  const collocus::Estimate estimate = collocus::estimate(samples, rule, y);
  const double from_draws = collocus::table_error(estimate, samples)[0];
  std::cout << std::setprecision(9) << "mean of exp(x + y): " << estimate.mean[0] << " +- "
            << estimate.error[0] << " (runs) +- " << from_draws << " (draws); exactly 2\n"
            << "rows: " << rule.rows.transpose() << '\n';
  return std::abs(estimate.mean[0] - 2) < estimate.error[0] + (4 * from_draws) ? 0 : 1;
}
