// Draws from a density on a prepared polytope. Each kind of density offers plans to the one driver.
#pragma once

#include <algorithm>
#include <collocus/densities/gibbs.hpp>
#include <collocus/densities/hamiltonian.hpp>
#include <collocus/densities/slice.hpp>
#include <collocus/walks/sample_polytope.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace collocus {
namespace detail {

inline bool allows(const WalkOptions& options, WalkKind kind) {
  return options.walk == kind || options.walk == WalkKind::automatic;
}

inline void check_density_options(const WalkOptions& options, Index variables) {
  check_walk_options(options, variables);
  require(options.round, "rounding: a density is always rounded by its covariance");
  require(options.start.size() == 0 || options.start.size() == variables, "start: expected ",
          variables, " values, got ", options.start.size());
}

inline std::shared_ptr<const Facets> facets_in(const Interior& region, const Frame& frame,
                                               bool bounces) {
  return std::make_shared<const Facets>(region.a, region.b, frame, bounces);
}

inline Plan slice_plan(const Interior& region, const Frame& frame, Potential potential,
                       Slicing slicing) {
  return plan_for<SliceWalk>(slicing.along_axes ? "coordinate slice" : "hit-and-run slice", frame,
                             facets_in(region, frame, false),
                             std::make_shared<const Potential>(std::move(potential)), slicing);
}

/// The same centre and sizes, along the free variables' own axes.
inline Frame upright(const Frame& frame) {
  return {frame.centre, frame.axes.rowwise().norm().asDiagonal()};
}

/// Chains hold their places as offsets from the polytope's centre, whose rounding must not show.
inline void require_resolved(const Frame& frame) {
  constexpr double least_width = 1e-13;  // Some 500 doubles to a standard deviation.
  const Array widths = frame.axes.rowwise().norm();
  if (!(widths > least_width * frame.centre.array().abs()).all()) throw too_narrow();
}

/// A column for each chain, at which the density is positive. Without a start they are spread over
/// the region, so that chains which settle in different modes can be seen to disagree.
inline Matrix starting_points(const Interior& region, const LogDensity& density,
                              const WalkOptions& options) {
  constexpr Index spreading_sweeps = 8;
  constexpr int most_searches = 100;
  constexpr double inward = 1e-9;  // Takes a start off the boundary.
  const Index d = region.basis.cols();
  const Frame output{region.origin, region.basis};
  const Potential potential = potential_of(density, output);
  if (options.start.size() > 0) {
    const Vector z =
        (1 - inward) * cholesky(product(region.basis.transpose(), region.basis))
                           .solve(region.basis.transpose() * (options.start - region.origin));
    require(((region.b - region.a * z).array() > 0).all(), "start: it is outside the region");
    require(is_finite(potential.at(z, nullptr)), "start: the density is zero there");
    return z.replicate(1, options.chains);
  }
  const Frame frame{Vector::Zero(d), region.shape};
  const Potential flat{[](const Vector& /*y*/, Vector* /*gradient*/) { return 0.0; }};
  const Plan spreading = slice_plan(region, frame, flat, {true, 1});
  Chains scouts(Matrix::Zero(d, options.chains), scramble(options.seed));
  std::vector<Vector> found;
  for (int search = 0; search < most_searches && length(found) < options.chains; ++search) {
    const Index n = options.chains * (search == 0 ? 1 : 16);
    const RowMatrix points =
        scouts.run(spreading, n, search == 0 ? spreading_sweeps : 1, frame, "finding a start")
            .points;
    for (Index i = 0; i < n && length(found) < options.chains; ++i) {
      Vector z = points.row(i);
      if (is_finite(potential.at(z, nullptr))) found.push_back(std::move(z));
    }
  }
  require(!found.empty(),
          "density: it is zero at every point that was tried. Give a start at which it is not");
  Matrix starts(d, options.chains);
  for (Index c = 0; c < options.chains; ++c) starts.col(c) = found[c % length(found)];
  return starts;
}

}  // namespace detail

/// Draws from a Gaussian cut off at the polytope. Check `converged` before using the result.
inline Draws sample(const Interior& region, const Gaussian& density, const WalkOptions& options) {
  using namespace detail;
  check_density_options(options, region.origin.size());
  const ProgressScope scope(options.progress);
  const Whitening whitening(density, region.origin.size());
  const Index d = region.basis.cols();
  if (d == 0) return sample(region, options);
  const Frame output{region.origin, region.basis};
  const Frame scores = whitening.scores(output);
  const auto form_in = [&](const Frame& frame) { return form_of(scores.after(frame)); };
  const Frame bulk = find_bulk(region.a, region.b, scores, {Vector::Zero(d), region.shape});
  require_resolved(bulk);

  Chains chains(bulk.centre.replicate(1, options.chains), options.seed);
  const auto hamiltonian = [&](const Frame& frame) {
    return tuned_hamiltonian(chains, frame, facets_in(region, frame, true),
                             potential_of(form_in(frame)))
        .plan;
  };
  const auto gibbs = [&](const char* name, const Frame& frame) {
    return plan_for<GibbsWalk>(name, frame, facets_in(region, frame, false),
                               std::make_shared<const QuadraticForm>(form_in(frame)));
  };
  const Frame frame = round_region(chains, bulk, hamiltonian);
  std::vector<Plan> plans;
  if (allows(options, WalkKind::billiard)) plans.push_back(hamiltonian(frame));
  if (allows(options, WalkKind::coordinate)) {
    // The barrier's axes have no sampling noise, and are exact where no facet is near the bulk.
    plans.push_back(gibbs("Gibbs", bulk));
    plans.push_back(gibbs("Gibbs", frame));
    plans.push_back(gibbs("upright Gibbs", upright(frame)));
  }
  if (options.walk == WalkKind::hit_and_run)
    plans.push_back(slice_plan(region, frame, potential_of(form_in(frame)), {false}));
  return draw_by_walking(std::move(chains), plans, output, options);
}

/// Draws from any density on the polytope, beginning at the options' `start` if there is one.
/// Check `converged` before using the result. A mode that no chain finds goes unnoticed.
inline Draws sample(const Interior& region, const LogDensity& density, const WalkOptions& options) {
  using namespace detail;
  constexpr Index few_dimensions = 8;  // In these, a sweep of slices costs little.
  constexpr int blind_rounds = 2;      // Until then, the frame says nothing of the density's scale.
  check_density_options(options, region.origin.size());
  require(static_cast<bool>(density.evaluate), "density: it has no function");
  require(is_usable(density.work) && density.work >= 0, "density: its work must not be negative");
  const Index d = region.basis.cols();
  const Frame output{region.origin, region.basis};
  if (d == 0) {
    require(is_finite(potential_of(density, output).at({}, nullptr)),
            "density: it is zero at the region's only point");
    return sample(region, options);
  }
  const ProgressScope scope(options.progress);
  const OneThread serial(!density.thread_safe);
  Chains chains(starting_points(region, density, options), options.seed);
  const auto potential_in = [&](const Frame& frame) {
    return potential_of(density, output.after(frame));
  };
  const auto hamiltonian = [&](const Frame& frame) {
    return tuned_hamiltonian(chains, frame, facets_in(region, frame, true), potential_in(frame));
  };
  int round = 0;
  const Frame frame = round_region(chains, {Vector::Zero(d), region.shape}, [&](const Frame& last) {
    if (round++ >= blind_rounds) {
      TunedPlan tuned = hamiltonian(last);
      if (tuned.accepts) return std::move(tuned.plan);
    }
    return slice_plan(region, last, potential_in(last), {true, 1});
  });
  require_resolved(frame);
  std::vector<Plan> plans;
  if (allows(options, WalkKind::billiard)) {
    TunedPlan tuned = hamiltonian(frame);
    if (tuned.accepts || options.walk == WalkKind::billiard) plans.push_back(std::move(tuned.plan));
  }
  if (allows(options, WalkKind::coordinate)) {
    for (const Frame& axes : {frame, upright(frame)})
      plans.push_back(slice_plan(region, axes, potential_in(axes), {}));
  }
  // The first plan is tried for longest, so it should be the likeliest to mix cheaply.
  if (d <= few_dimensions) std::reverse(plans.begin(), plans.end());
  if (options.walk == WalkKind::hit_and_run)
    plans.push_back(slice_plan(region, frame, potential_in(frame), {false}));
  return draw_by_walking(std::move(chains), plans, output, options);
}

}  // namespace collocus
