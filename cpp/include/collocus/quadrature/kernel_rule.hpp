// The default rule, a kernel quadrature: real rows with positive weights, chosen to minimise the
// maximum mean discrepancy from the samples. The search is sequential Bayesian quadrature (Huszar
// and Duvenaud 2012), with weights kept positive as in Lawson and Hanson (1974).
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <collocus/data/failures.hpp>
#include <collocus/data/levels.hpp>
#include <collocus/data/strata.hpp>
#include <collocus/quadrature/greedy.hpp>
#include <limits>
#include <vector>

namespace collocus {

/// In each stratum. Time grows as k^3 and memory as k^2.
inline constexpr Index max_kernel_nodes = 5'000;

struct KernelOptions : RuleOptions {
  /// The simulator's noise, as a share of the output's standard deviation. It evens the weights.
  double noise = 0;
  /// The share of that deviation which is too fine to resolve. It spreads the nodes by probability.
  double roughness = 0;
};

namespace detail {

/// Rescales positive weights, keeping them positive, until they sum to 1 and give every constraint
/// but the first a mean of zero. If that cannot be done, only the sum is mended, and
/// the result is false.
inline bool impose(const Matrix& constraints, Vector& weights) {
  const Vector target = Vector::Unit(constraints.cols(), 0);
  Vector trial = weights;
  bool met = false;
  for (int step = 0; step < 30; ++step) {
    poll();
    const Vector miss = target - constraints.transpose() * trial;
    if (miss.norm() < 1e-12) {
      weights = trial;
      met = true;
    }
    if (miss.norm() < 1e-15 * real(miss.size())) break;
    Matrix curvature = constraints.transpose() * trial.asDiagonal() * constraints;
    curvature.diagonal().array() += 1e-13;
    const Vector change = constraints * Eigen::LLT<Eigen::Ref<Matrix>>(curvature).solve(miss);
    if (!is_finite(change.sum())) break;
    trial.array() *= 1 + (change.array() / std::max(1.0, -2 * change.minCoeff()));
  }
  weights /= weights.sum();
  return met;
}

/// The first row of `nodes` that equals `point`, or -1.
template <class Point>
Index find_row(const Matrix& nodes, const Point& point) {
  for (Index i = 0; i < nodes.rows(); ++i) {
    if (nodes(i, 0) == point[0] && nodes.row(i) == point) return i;
  }
  return -1;
}

/// Closes the candidates in a part where runs fail, if enough are left. The first `paid` are runs.
inline void shun_failures(const Matrix& candidates, const Matrix& failed, Index paid, Index budget,
                          Array& open) {
  Array safe = open;
  safe.tail(open.size() - paid) *= away_from_failures(candidates.bottomRows(open.size() - paid),
                                                      candidates.topRows(paid), failed);
  if ((safe > 0).count() >= paid + (2 * budget)) open = safe;
}

struct Solution {
  Vector weights;
  Index unspent = 0;  ///< Of the budget.
  bool missed_means = false;

  /// A missing node counts for more than inexact means.
  [[nodiscard]] Index faults() const { return (2 * unspent) + (missed_means ? 1 : 0); }
};

/// A weight for each of the candidates, of which the first `paid` are free and `budget` others may
/// be chosen among those that are `open`.
inline Solution search_weights(const Objective& objective, Eigen::ArrayXd open, Index paid,
                               Index budget, Index sweeps) {
  constexpr Index swap_work = 1'500'000'000;  // Caps the swaps at about a second for large k.
  Greedy search(objective, std::move(open), paid, budget);
  search.fill();
  search.improve(std::min(sweeps * budget, swap_work / (objective.size() * (paid + budget))));
  search.fill();
  Vector weights = search.weights();
  const Matrix polynomials = View(objective.polynomials).take(search.nodes());
  Index count = polynomials.cols();
  while (count > 1 && !impose(polynomials.leftCols(count), weights)) count = 2 * count / 3;
  const bool met = impose(View(objective.constraints).take(search.nodes()), weights);
  Solution solution{Vector::Zero(objective.size()), budget - search.spent(), !met};
  solution.weights(search.nodes()) = weights;
  return solution;
}

/// Calls `solve` with rising caution while its solution has faults that caution may mend.
template <class Solve>
Solution least_faulty(const Solve& solve) {
  Solution best = solve(0);
  // Swaps can end just outside what exact means allow, as when k is barely above the rank.
  // Further steps are only for a rule short of nodes: enough nugget makes any row worth adding.
  for (int caution = 1; caution <= 6 && best.faults() > (caution == 1 ? 0 : 1); ++caution) {
    Solution next = solve(caution);
    if (next.faults() < best.faults()) best = std::move(next);
  }
  return best;
}

/// Adds `budget` rows to the `paid` nodes, never one that equals a paid or a `failed` node, and
/// weighs them all. The paid nodes come first, with row -1.
inline Rule least_discrepancy(const Population& population, const Matrix& paid,
                              const Matrix& failed, Index budget, const KernelOptions& options) {
  const Index k = paid.rows() + budget;
  check_noise(options.noise);
  require(is_usable(options.roughness) && options.roughness >= 0,
          "roughness: must be 0 or more, and finite, got ", options.roughness);
  require(k <= max_kernel_nodes, "k: ", k, " is above the kernel rule's limit of ",
          max_kernel_nodes, "; the pca method goes to ", max_nodes);
  const Standardised data(population);
  const Subsample drawn =
      data.draw(std::clamp<Index>(8 * k, 4'096, 20'000) + failed.rows(), options.seed);
  const Labels rows = population.rows(drawn.members);
  Matrix points(paid.rows() + rows.size(), population.values.cols());
  points.topRows(paid.rows()) = paid;
  points.bottomRows(rows.size()) = population.values.take(rows);

  Eigen::ArrayXd open = Eigen::ArrayXd::Ones(points.rows());
  Vector weights = Vector::Zero(points.rows());  // As they would be with every row a node.
  bool exact = rows.size() == population.size();
  for (Index c = paid.rows(); c < points.rows(); ++c) {
    const Index twin = find_row(paid, points.row(c));
    const bool has_failed = find_row(failed, points.row(c)) >= 0;
    if (twin >= 0 || has_failed) open[c] = 0;
    exact = exact && !has_failed;
    weights[twin >= 0 ? twin : c] += drawn.mass[c - paid.rows()];
  }
  const Index available = (open > 0).count() - paid.rows();
  require(available + paid.rows() > 0, "every row has failed, so there is none left to choose");
  exact = exact && available <= budget;
  bool missed_means = false;
  if (!exact) {
    const Cloud<double> candidates = data.embedding().map(points);
    shun_failures(candidates.points(), data.embedding().map(failed).points(), paid.rows(), budget,
                  open);
    const auto solve = [&](int caution) {
      const Objective objective = rule_objective(data, candidates, drawn, k, options.noise,
                                                 options.roughness, options.seed, caution);
      return search_weights(objective, open, paid.rows(), std::min(budget, available),
                            caution > 0 ? 0 : 20);
    };
    const Solution solution = least_faulty(solve);
    weights = solution.weights;
    missed_means = solution.missed_means;
  }

  std::vector<Label> chosen;
  for (Label c = 0; c < points.rows(); ++c) {
    if (c < paid.rows() || weights[c] > 0) chosen.push_back(c);
  }
  Rule rule{View(points).take(chosen), weights(chosen), Labels::Constant(length(chosen), -1)};
  for (Index i = paid.rows(); i < length(chosen); ++i) rule.rows[i] = rows[chosen[i] - paid.rows()];
  rule.exact = exact;
  rule.missed_means = missed_means;
  return rule;
}

/// The same, but a rare level of an input gets enough runs to show how the output varies there.
/// That is done only where a fifth of the budget pays for every such level, and linear outputs stay
/// exact. Where runs have failed it is not, since the level may be the cause.
inline Rule grow(const Population& population, const Matrix& paid, const Matrix& failed,
                 Index budget, const KernelOptions& options) {
  Rule free = least_discrepancy(population, paid, failed, budget, options);
  const Index affordable = budget / 5;
  if (free.exact || failed.rows() > 0 || affordable == 0) return free;
  Matrix kept = paid;
  std::vector<Label> rows;
  for (const LevelRows& level : starved_levels(population, free.nodes, affordable)) {
    const Matrix own = level.among(kept);
    if (own.rows() >= level_runs) continue;
    const Rule part = least_discrepancy(level.rows, own, failed, level_runs - own.rows(), options);
    const Index added = part.nodes.rows() - own.rows();
    rows.insert(rows.end(), part.rows.end() - added, part.rows.end());
    if (length(rows) > affordable) return free;
    kept.conservativeResize(kept.rows() + added, Eigen::NoChange);
    kept.bottomRows(added) = part.nodes.bottomRows(added);
  }
  if (rows.empty()) return free;
  Rule rule = least_discrepancy(population, kept, failed, budget - length(rows), options);
  rule.rows.segment(paid.rows(), length(rows)) = to_labels(rows);
  // The sum may have no use for such a run, which then only informs the surrogate. The least weight
  // that the sum's rounding hides keeps a new rule's weights all positive.
  auto reserved = rule.weights.segment(paid.rows(), length(rows));
  reserved = reserved.cwiseMax(std::numeric_limits<double>::epsilon());
  const bool is_sound =
      rule.weights.size() == free.weights.size() && (free.missed_means || !rule.missed_means);
  return is_sound ? rule : free;
}

}  // namespace detail

/// k rows with positive weights. Once k is above the rank of the samples, linear functions are
/// exact.
inline Rule kernel_rule(const Samples& samples, const KernelOptions& options) {
  using namespace detail;
  const Matrix none(0, samples.values.cols());
  return build_by_stratum(samples, options, [&](const Population& population, Index k) {
    return grow(population, none, none, k, options);
  });
}

}  // namespace collocus
