// Uniform draws from a polytope.
#pragma once

#include <collocus/regions/interior.hpp>
#include <collocus/walks/driver.hpp>
#include <collocus/walks/expectation_propagation.hpp>
#include <collocus/walks/polytope_walks.hpp>
#include <collocus/walks/rounding.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace collocus {
namespace detail {

/// From this many dimensions, rounding by long walks would cost more than the draws.
inline constexpr Index many_dimensions = 100;

inline Plan warm_up_plan(const Interior& region, const Frame& frame) {
  // The cache pays only if the warm-up has more bounces than there are facets.
  const auto facets = std::make_shared<const Facets>(
      region.a, region.b, frame, region.a.rows() < 1'000 + (10 * region.a.cols()));
  return plan_for<PolytopeBilliard>("billiard", frame, facets, Flight{2, true});
}

/// The frame that the options ask for, and chains that have been spread over the region.
inline Frame warm_up(const Interior& region, Chains& chains, const WalkOptions& options) {
  const Index d = region.shape.cols();
  Frame rounded = round_region(chains, {Vector::Zero(d), region.shape},
                               [&](const Frame& frame) { return warm_up_plan(region, frame); });
  if (options.round) return rounded;
  Vector units = options.scales;
  if (units.size() == 0) units = region.units.cwiseInverse();
  require(units.size() == d && units.unaryExpr(&is_usable).all() && units.minCoeff() > 0,
          "scales: expected a positive value for each of ", d, " free variables");
  const double size =
      (units.cwiseInverse().asDiagonal() * rounded.axes).rowwise().norm().minCoeff();
  return {rounded.centre, (units * size).asDiagonal()};
}

inline bool suits_sparse_walk(const Interior& region) {
  const Index nonzeros = (region.a.array() != 0).count();
  return nonzeros < 64 || 4 * nonzeros < region.a.size();
}

inline Plan sparse_coordinate_plan(const Interior& region) {
  return plan_for<SparseCoordinateWalk>("sparse coordinate", Frame::identity(region.a.cols()),
                                        std::make_shared<const SparseFacets>(region.a, region.b));
}

inline std::vector<Plan> polytope_plans(const Interior& region, const Frame& frame,
                                        const WalkOptions& options) {
  const auto wants = [&](WalkKind kind) {
    return options.walk == kind || options.walk == WalkKind::automatic;
  };
  const auto facets =
      std::make_shared<const Facets>(region.a, region.b, frame, wants(WalkKind::billiard));
  std::vector<Plan> plans;
  if (wants(WalkKind::billiard)) {
    for (const double time : {2.0, 1.0})
      plans.push_back(plan_for<PolytopeBilliard>("billiard", frame, facets, Flight{time}));
  }
  if (wants(WalkKind::coordinate)) {
    plans.push_back(plan_for<CoordinateWalk>("coordinate", frame, facets));
    if (suits_sparse_walk(region)) {
      plans.push_back(sparse_coordinate_plan(region));
    } else if (options.round) {
      const Frame upright{frame.centre, frame.axes.rowwise().norm().asDiagonal()};
      plans.push_back(plan_for<CoordinateWalk>(
          "upright coordinate", upright,
          std::make_shared<const Facets>(region.a, region.b, upright, false)));
    }
  }
  if (options.walk == WalkKind::hit_and_run)
    plans.push_back(plan_for<HitAndRun>("hit-and-run", frame, facets));
  return plans;
}

/// The plans for many dimensions, in a frame that needed no walk. The chains are then spread out.
inline std::vector<Plan> plans_without_warm_up(const Interior& region, const Frame& frame,
                                               Chains& chains, const WalkOptions& options) {
  // A log-concave law has under e^-9 of its mass beyond this many deviations, and mostly far less.
  constexpr double reach = 10;
  constexpr double flight = 3;  // On metabolic networks, 2 and 4 are each a little slower.
  const auto facets = std::make_shared<const Facets>(region.a, region.b, frame, true, reach);
  std::vector<Plan> plans;
  plans.push_back(plan_for<PolytopeBilliard>("billiard", frame, facets, Flight{flight}));
  chains.run(plans[0], chains.size(), 10, {Vector(0), Matrix(0, frame.axes.cols())}, "warming up");
  if (options.walk == WalkKind::automatic && suits_sparse_walk(region))
    plans.push_back(sparse_coordinate_plan(region));
  return plans;
}

}  // namespace detail

/// A polytope that has been rounded and given its best walk, so that draws cost only the walk.
///
/// All this uses random streams of its own. Draws therefore depend on their seed alone, and not on
/// whether the sampler is new or has been used before.
class PolytopeSampler {
 public:
  /// Of the options, this reads the walk, the chains, the rounding, the budget and the progress.
  PolytopeSampler(const Interior& region, const WalkOptions& options)
      : chains_(checked_chains(region, options)), to_output_{region.origin, {}} {
    if (chains_.dimensions() == 0) return;
    const detail::ProgressScope scope(options.progress);
    // A step's work grows as the square of the dimension, and the budget is meant for up to 1,000.
    budget_ = options.budget * std::max(1.0, std::pow(detail::real(chains_.dimensions()) / 1e3, 2));
    const detail::Frame output{region.origin, region.basis};
    if (!mixes_without_warm_up(region, output, options)) {
      const detail::Frame frame = detail::warm_up(region, chains_, options);
      choose(detail::polytope_plans(region, frame, options), output, 1e3 * budget_);
    }
    to_output_ = output.after(plan_.frame);
  }

  /// Of the options, this reads n, the seed, the thinning and the progress. Check `converged`.
  [[nodiscard]] Draws draw(WalkOptions options) const {
    detail::check_walk_options(options, to_output_.centre.size());
    if (chains_.dimensions() == 0)
      return {to_output_.centre.transpose().replicate(options.n, 1), 1, "single point", 1, true, 1};
    const detail::ProgressScope scope(options.progress);
    detail::Chains chains = chains_.reseeded(options.seed);
    // Every call begins at the same points, which this many autocorrelation times forget.
    constexpr double forgetting = 5;
    if (trial_.mixed) {
      chains.run(plan_, chains.size(), 1 + static_cast<Index>(forgetting * trial_.time), to_output_,
                 "warming up");
    }
    options.budget = budget_;
    return detail::draw_by_plan(chains, plan_, trial_, to_output_, options);
  }

 private:
  static detail::Chains checked_chains(const Interior& region, const WalkOptions& options) {
    constexpr std::uint64_t own_seed = 0x9E3779B97F4A7C15ULL;  // One that no caller will think of.
    detail::check_walk_options(options, region.origin.size());
    return {Matrix::Zero(region.basis.cols(), options.chains), own_seed};
  }

  void choose(std::vector<detail::Plan> plans, const detail::Frame& output, double ceiling) {
    const auto [choice, trial] = detail::choose_plan(chains_, plans, output, ceiling);
    plan_ = std::move(plans[choice]);
    trial_ = trial;
  }

  /// Rounds by expectation propagation where that suits, and says whether the pilot run bore it
  /// out.
  bool mixes_without_warm_up(const Interior& region, const detail::Frame& output,
                             const WalkOptions& options) {
    using namespace detail;
    // The method counts rows that nearly coincide several times, which understates the spread.
    constexpr Index most_rows_a_dimension = 20;
    constexpr double most_steps = 100;  // For an effective draw; networks take under 10.
    const Index d = chains_.dimensions();
    const bool bounces = options.walk == WalkKind::automatic || options.walk == WalkKind::billiard;
    if (!bounces || !options.round || d < many_dimensions ||
        region.a.rows() > most_rows_a_dimension * d)
      return false;
    const std::optional<Frame> frame = approximate_frame(region);
    if (!frame) return false;
    std::vector<Plan> plans = plans_without_warm_up(region, *frame, chains_, options);
    const double step_work =
        chains_.run(plans[0], chains_.size(), 1, {Vector(0), Matrix(0, d)}, "warming up").work /
        real(chains_.size());
    choose(std::move(plans), output, std::min(1e3 * budget_, most_steps * step_work));
    return trial_.mixed;
  }

  detail::Chains chains_;
  detail::Plan plan_;
  detail::Trial trial_;
  detail::Frame to_output_;
  double budget_ = 0;
};

/// Check `converged` before using the result.
inline Draws sample(const Interior& region, const WalkOptions& options) {
  return PolytopeSampler(region, options).draw(options);
}

inline Draws sample(const SparsePolytope& polytope, const WalkOptions& options) {
  return sample(find_interior(polytope, options.progress), options);
}

inline Draws sample(const Polytope& polytope, const WalkOptions& options) {
  return sample(find_interior(polytope, options.progress), options);
}

}  // namespace collocus
