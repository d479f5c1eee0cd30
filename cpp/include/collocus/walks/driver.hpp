// One driver for every walk and region: try the plans, freeze the best, draw, and check.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/walks/walk.hpp>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace collocus {

inline constexpr Index max_drawn_values = 2'000'000'000;

enum class WalkKind : std::uint8_t { automatic, billiard, coordinate, hit_and_run };

struct WalkOptions {
  Index n = 0;  ///< The number of draws.
  std::uint64_t seed = 0;
  Progress progress{};
  WalkKind walk = WalkKind::automatic;
  Index chains = 4;
  Index thin = 0;  ///< Steps between draws. Zero lets the pilot run choose.
  /// The most work to spend on one effective draw, in about microseconds. It is counted, not timed.
  double budget = 200'000;
  bool round = true;  ///< If not, walks move along the variables' own axes.
  Vector scales{};  ///< Without rounding, the frame's scale along each z; by default the caller's.
  Vector start{};   ///< A known point of a feasible set, from which one search for it begins.
};

struct Draws {
  RowMatrix points;  ///< Chain after chain, each in walk order.
  Index chains = 1;
  std::string method{};
  Index thin = 1;
  /// False if the chains froze or did not mix within the budget. The points are then not uniform.
  bool converged = true;
  double efficiency = 0;  ///< Effective draws a step, or accepted candidates for each one tried.
};

namespace detail {

inline void check_walk_options(const WalkOptions& options, Index dimensions) {
  require(options.n >= 1, "n: must be at least 1, got ", options.n);
  require(options.n <= max_drawn_values / dimensions, "n: ", options.n, " draws of ", dimensions,
          " variables is above the limit of ", max_drawn_values, " values");
  require(options.chains >= 2 && options.chains <= 1'024, "chains: must be from 2 to 1024, got ",
          options.chains);
  require(options.thin >= 0 && options.thin <= 1'000'000'000, "thin: must be from 1 to 1e9, got ",
          options.thin);
  require(is_usable(options.budget) && options.budget > 0, "budget: must be positive, got ",
          options.budget);
}

struct Trial {
  double time = 0;  ///< Steps for one effective draw of the worst coordinate.
  double step_work = 0;
  bool mixed = false;

  [[nodiscard]] double cost() const { return time * step_work; }
};

/// Doubles the thinning until the points are nearly independent, or an effective draw is seen to
/// cost more than `ceiling`. Earlier rounds serve as warm-up.
inline Trial try_plan(Chains& chains, const Plan& plan, const Frame& output, double ceiling) {
  const Index n = chains.size() * std::max<Index>(24, 400 / chains.size());
  const Frame to_output = output.after(plan.frame);
  Trial trial;
  for (Index thin = 1; thin < 1'000'000'000; thin *= 3) {
    const Trace trace = chains.run(plan, n, thin, to_output, "trying walks");
    const bool frozen = trace.points.row(0) == trace.points.row((n / chains.size()) - 1);
    const double ess = frozen ? 1 : worst_mixing(trace.points, chains.size()).ess;
    trial = {real(n * thin) / ess, trace.work / real(n * thin), ess > real(n) / 6};
    if (trial.mixed || trial.cost() > ceiling) break;
  }
  return trial;
}

/// The plan that mixes for the least work, or the first if none mixes within the budget.
inline std::pair<Index, Trial> choose_plan(Chains& chains, const std::vector<Plan>& plans,
                                           const Frame& output, double budget) {
  Index choice = 0;
  Trial best;
  for (Index p = 0; p < length(plans); ++p) {
    const Trial trial = try_plan(chains, plans[p], output, best.mixed ? best.cost() : budget);
    const bool better = trial.mixed && (!best.mixed || trial.cost() < best.cost());
    if (p > 0 && !better) continue;
    choice = p;
    best = trial;
  }
  return {choice, best};
}

/// Makes the thinning `factor` times as great, keeping what it can of the points already drawn.
inline void thin_further(Draws& draws, Index factor, Chains& chains, const Plan& plan,
                         const Frame& output) {
  const Index n = draws.points.rows();
  const Index kept = n / chains.size() / factor;
  const Index fresh = n - (kept * chains.size());
  draws.thin *= factor;
  const RowMatrix more = chains.run(plan, fresh, draws.thin, output, "drawing").points;
  for (Index c = 0; c < chains.size(); ++c) {
    const Index first = chain_start(n, chains.size(), c);
    const Index end = chain_start(n, chains.size(), c + 1);
    for (Index i = 0; i < kept; ++i)
      draws.points.row(first + i) = draws.points.row(end - 1 - ((kept - 1 - i) * factor));
    draws.points.middleRows(first + kept, end - first - kept) =
        more.middleRows(chain_start(fresh, chains.size(), c), end - first - kept);
  }
}

/// Draws by a plan that has had its trial. `to_output` maps the plan's coordinates to the caller's.
inline Draws draw_by_plan(Chains& chains, const Plan& plan, const Trial& best,
                          const Frame& to_output, const WalkOptions& options) {
  const double budget = 1e3 * options.budget;
  // The worst of many noisy estimates overstates the time, so this aims near n / 2 effective draws.
  // Cheap steps are taken more freely, since storing a draw has a cost of its own.
  const double storing = 10 * real(to_output.centre.size());
  Index thin = std::max<Index>(1, std::llround(best.time * (best.cost() < storing ? 1 : 0.45)));
  if (!best.mixed) thin = 1;  // These draws only show the failure.
  if (options.thin > 0) thin = options.thin;

  Draws draws{{}, std::min(chains.size(), options.n), plan.name, thin, best.mixed, 1 / best.time};
  draws.points = chains.run(plan, options.n, draws.thin, to_output, "drawing").points;
  for (int attempt = 0; attempt < 4; ++attempt) {
    if (options.n < 100 * chains.size()) break;  // The pilot run says more than so few draws can.
    const Mixing mixing = worst_mixing(draws.points, chains.size());
    draws.efficiency = mixing.ess / real(options.n * draws.thin);
    const double share = mixing.ess / real(options.n);
    // A short run's ESS is noisy, and is let off accordingly.
    const bool enough = share * (1 + (10 / std::sqrt(real(options.n))) - 0.1) > 1.0 / 3;
    draws.converged = enough || (best.mixed && (options.thin > 0 || mixing.rhat < 1.05));
    if (enough || options.thin > 0 || !best.mixed || attempt == 3 ||
        best.step_work / draws.efficiency > budget)
      break;
    thin_further(draws, std::llround(std::clamp(0.5 / share, 2.0, 8.0)), chains, plan, to_output);
  }
  return draws;
}

/// `output` maps the chains' coordinates to the caller's.
inline Draws draw_by_walking(Chains chains, const std::vector<Plan>& plans, const Frame& output,
                             const WalkOptions& options) {
  const auto [choice, best] = choose_plan(chains, plans, output, 1e3 * options.budget);
  return draw_by_plan(chains, plans[choice], best, output.after(plans[choice].frame), options);
}

}  // namespace detail
}  // namespace collocus
