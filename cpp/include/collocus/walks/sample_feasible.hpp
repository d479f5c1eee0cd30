// Uniform draws from a feasible set: by rejection, by walking, or by a population, as it needs.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <collocus/regions/barrier.hpp>
#include <collocus/walks/population.hpp>
#include <collocus/walks/rejection.hpp>
#include <collocus/walks/rounding.hpp>
#include <vector>

namespace collocus {
namespace detail {

/// True only if every bound is convex, so that the set is in one piece.
inline bool is_convex(const FeasibleSet& set) {
  const std::vector<Quadric> quadrics = Quadric::all(set);
  return std::all_of(quadrics.begin(), quadrics.end(), [](const Quadric& q) {
    const Index k = q.variables.size();
    if (k == 0) return true;
    const Vector bends =
        q.form.bottomRightCorner(k, k).selfadjointView<Eigen::Lower>().eigenvalues();
    // A quadric is scaled to stay within 1 over the prior, so a bound beyond that never binds.
    return (q.upper >= 1 || bends[0] > -1e-13) && (q.lower <= -1 || bends[k - 1] < 1e-13);
  });
}

/// A column for each search from a random point of the prior that got inside: its piece's centre.
/// The first search begins at the caller's start, if there is one.
inline Matrix search_starts(const FeasibleSet& set, const WalkOptions& options) {
  const Index d = set.dimensions;
  Random random(options.seed, 1ULL << 32U);
  const Index searches = std::clamp<Index>(1'600 / d, 8, 64);
  Matrix tried = Matrix::NullaryExpr(searches, d, [&] { return (2 * random.uniform()) - 1; });
  if (options.start.size() > 0) {
    require(options.start.size() == d && options.start.unaryExpr(&is_usable).all(),
            "start: expected a number for each of ", d, " variables");
    constexpr double inside = 1 - 1e-12;  // A search cannot begin on a face of the prior.
    tried.row(0) = options.start.cwiseMax(-inside).cwiseMin(inside);
  }
  const Optima found = maximise_margin(set, tried, true);
  std::vector<Label> inside;
  for (Label s = 0; s < searches; ++s) {
    if (found.values[s] > 0) inside.push_back(s);
  }
  return View(found.points).take(inside).transpose();
}

/// Whether chains from all the starts forget where they began. Pieces may differ only along one
/// slanting direction, so it takes the direction in which the chains' means differ most.
inline bool chains_agree(const Matrix& starts, const Plan& plan, const Frame& frame, double time,
                         std::uint64_t seed) {
  const Index count = starts.cols();
  Chains chains(starts, seed + 1);
  const Frame rounded = frame.inverse();
  // With this many independent points a chain, chance alone gives a variance of about 0.1.
  const auto each =
      static_cast<Index>(10 * std::pow(1 + std::sqrt(real(starts.rows()) / real(count)), 2));
  const auto thin = static_cast<Index>(std::ceil(0.7 * time));
  chains.run(plan, count, 5 * thin, rounded, "looking for separate pieces");
  const RowMatrix points =
      chains.run(plan, count * each, thin, rounded, "looking for separate pieces").points;
  Matrix means(count, starts.rows());
  for (Index c = 0; c < count; ++c)
    means.row(c) = points.middleRows(c * each, each).colwise().mean();
  means.rowwise() -= means.colwise().mean().eval();
  const Matrix gram = means * means.transpose() / real(count);
  return gram.selfadjointView<Eigen::Lower>().eigenvalues().maxCoeff() < 0.3;
}

/// At least how many halvings of the prior lead to the set, since no law with its covariance has
/// more entropy than the normal one.
inline double least_levels(const Frame& frame) {
  const double log_size = frame.axes.partialPivLu().matrixLU().diagonal().array().abs().log().sum();
  const double d = real(frame.axes.rows());
  return d - ((log_size + (d * std::log(2 * pi * std::exp(1.0)) / 2)) / std::log(2.0));
}

/// Whether the set may fall into pieces, or a population is cheap enough to use in any case.
inline bool needs_population(const FeasibleSet& set, Chains& chains, const Frame& frame,
                             Matrix starts, std::uint64_t seed) {
  constexpr double few_levels = 40;
  constexpr double scouting_work = 2e9;
  constexpr Index scouts = 64;
  if (is_convex(set)) return false;
  const double levels = least_levels(frame);
  if (levels <= few_levels) return true;
  // Chains in one piece agree within some dozens of steps. Chains in separate pieces never do.
  const Frame same = Frame::identity(set.dimensions);
  const Plan plan = quadric_billiard(set, frame, {2});
  Trial trial = try_plan(chains, plan, same, 0);
  if (!trial.mixed) trial = try_plan(chains, plan, same, 300 * trial.step_work);
  if (!trial.mixed) return true;
  // Where it is affordable, a small population finds pieces that no search was drawn into.
  const Index size = 400 + (8 * set.dimensions);
  if (levels * real(size) * trial.step_work < scouting_work) {
    Archipelago small(set, {}, size, {0, scramble(seed)});
    if (small.settle(1)) {
      starts.conservativeResize(Eigen::NoChange, starts.cols() + scouts);
      starts.rightCols(scouts) = small.islands()[0].some(scouts).transpose();
    }
  }
  return !chains_agree(starts, plan, frame, trial.time, seed);
}

/// The set without the constraints that stay well clear of their bounds on these points.
inline FeasibleSet binding_part(const FeasibleSet& set, const RowMatrix& points) {
  FeasibleSet part{set.dimensions, {}};
  for (const Constraint& c : set.constraints) {
    const Eigen::ArrayXd values = evaluate(c.model, points);
    const double clearance = 0.15 * std::sqrt((values - values.mean()).square().mean());
    if (values.minCoeff() - clearance <= c.lower || values.maxCoeff() + clearance >= c.upper)
      part.constraints.push_back(c);
  }
  return part;
}

inline std::vector<Plan> feasible_plans(const FeasibleSet& set, Chains& chains, const Frame& frame,
                                        WalkKind kind) {
  const Frame same = Frame::identity(set.dimensions);
  if (kind == WalkKind::coordinate || kind == WalkKind::hit_and_run) {
    const bool along_axes = kind == WalkKind::coordinate;
    return {plan_for<QuadricChords>(along_axes ? "coordinate" : "hit-and-run", same,
                                    std::make_shared<const QuadricTable<double>>(set, frame.axes),
                                    along_axes)};
  }
  // Paths pass through the idle constraints unseen, and are refused if they end beyond one.
  const Plan whole = quadric_billiard(set, frame, {1.5});
  const FeasibleSet walls =
      binding_part(set, chains.run(whole, 100 * chains.size(), 1, same, "trying walks").points);
  return {quadric_billiard(set, frame, {2.3}, &walls), quadric_billiard(set, frame, {0.7}),
          quadric_billiard(set, frame, {0.1})};
}

/// The share of the prior that passes, if rejection from it is about as cheap as anything else.
inline double cheap_acceptance(Rejection& rejection, Index n) {
  constexpr double affordable = 1.5e9;  // Work, near the least that a population costs.
  const Acceptance seen = rejection.measure(10'000'000, 4'000, 4e7);
  const bool cheap = seen.accepted >= 40 && seen.work / real(seen.accepted) * real(n) <
                                                std::max(affordable, 2e4 * real(n));
  return cheap ? real(seen.accepted) / real(seen.tried) : 0;
}

}  // namespace detail

/// Every width of the set must be positive. Check `converged` before using the result: with no
/// points, no search reached the set, which may be empty.
inline Draws sample(const FeasibleSet& set, const WalkOptions& options) {
  using namespace detail;
  set.check();
  check_walk_options(options, set.dimensions);
  const ProgressScope scope(options.progress);
  const Frame same = Frame::identity(set.dimensions);
  const bool automatic = options.walk == WalkKind::automatic;
  if (automatic) {
    Rejection rejection(set, {same.centre, same.axes}, options);
    if (const double efficiency = cheap_acceptance(rejection, options.n); efficiency > 0) {
      Draws draws = rejection.draw();
      draws.efficiency = efficiency;
      return draws;
    }
  }
  const Matrix starts = search_starts(set, options);
  if (starts.cols() == 0) return {{}, 1, "search", 1, false};
  Chains chains(Matrix::NullaryExpr(set.dimensions, options.chains,
                                    [&](Index j, Index c) { return starts(j, c % starts.cols()); }),
                options.seed);
  Frame frame{starts.col(0), Barrier(set, Barrier::Goal::model, starts.col(0)).shape()};
  frame = round_region(chains, frame,
                       [&](const Frame& now) { return quadric_billiard(set, now, {2, true}); });
  if (automatic) {
    if (needs_population(set, chains, frame, starts, options.seed))
      return sample_by_population(set, options);
  } else if (!is_convex(set) && options.walk == WalkKind::billiard) {
    // A billiard cannot leave its piece, and four chains may all have begun in one.
    const Plan plan = quadric_billiard(set, frame, {2});
    const Trial trial = try_plan(chains, plan, same, 1e3 * options.budget / 10);
    if (trial.mixed && !chains_agree(starts, plan, frame, trial.time, options.seed)) {
      return {Chains(starts, options.seed).run(plan, options.n, 1, same, "drawing").points,
              std::min(starts.cols(), options.n), plan.name, 1, false};
    }
  }
  if (!options.round) frame.axes = same.axes * frame.axes.rowwise().norm().minCoeff();
  const std::vector<Plan> plans = feasible_plans(set, chains, frame, options.walk);
  return draw_by_walking(std::move(chains), plans, same, options);
}

}  // namespace collocus
