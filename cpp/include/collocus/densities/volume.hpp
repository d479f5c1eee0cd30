// The volume of a polytope, by annealed importance sampling (Neal 2001) along the path of Gaussian
// cooling (Cousins and Vempala 2016): from a narrow Gaussian at the centre to the uniform law.
//
// Each run begins with an exact draw and is independent of the others. So the mean of their weights
// is unbiased however slowly the walk mixes, and their scatter gives its error.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/densities/hamiltonian.hpp>
#include <collocus/walks/sample_polytope.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace collocus {

struct VolumeOptions {
  /// The relative standard error to aim for. Zero asks for 1%, or up to 5% where that is dear.
  double error = 0;
  std::uint64_t seed = 0;
  Progress progress{};
};

/// Measured in the polytope's own dimension, with lengths as they are in the space of all the
/// variables. A single point has the volume 1.
struct PolytopeVolume {
  double log_value = 0;
  double relative_error = 0;  ///< One standard error.
  Index dimension = 0;
};

namespace detail {

/// The logarithm of the volume that the columns span, by Gram-Schmidt.
inline double log_span(Matrix columns) {
  double sum = 0;
  for (Index j = 0; j < columns.cols(); ++j) {
    poll();
    const double height = columns.col(j).stableNorm();
    sum += std::log(height);
    const Vector unit = columns.col(j) / height;
    for (Index k = j + 1; k < columns.cols(); ++k)
      columns.col(k) -= unit.dot(columns.col(k)) * unit;
  }
  return sum;
}

/// One point that follows the density exp(-precision |y|^2 / 2) in a rounded polytope.
class CoolingRun {
 public:
  CoolingRun(const std::shared_ptr<const Facets>& facets, Random random)
      : orbit_(facets, Vector::Zero(facets->a.cols()), Vector::Zero(facets->a.cols())),
        random_(random) {}

  /// The least precision at which a fresh standard normal candidate would be in the polytope.
  double candidate() {
    const Facets& facets = *orbit_.at.facets;
    normals_.fill(orbit_.velocity, random_);
    before_.noalias() = facets.a * orbit_.velocity;
    work += facets.product_work() + (2 * real(orbit_.velocity.size()));
    const double gauge = before_.cwiseQuotient(facets.b).maxCoeff();
    return gauge * gauge;
  }

  /// Goes to an exact draw by rejection, and gives the number of candidates that it took.
  Index begin(double precision) {
    constexpr Index most_tries = 1'000'000;  // The precision was chosen so that 1 in 30 passes.
    for (Index tries = 1; tries < most_tries; ++tries) {
      if (candidate() >= precision) continue;
      orbit_.at.go_to(orbit_.velocity.cast<double>() / std::sqrt(precision));
      return tries;
    }
    throw ill_conditioned();
  }

  /// One exact Hamiltonian path, of about a quarter of a period where the Gaussian is narrow.
  void step(double precision) {
    const Index most = 200 + (40 * orbit_.velocity.size());
    before_ = orbit_.at.y;
    normals_.fill(orbit_.velocity, random_);
    const double time = path_time * (0.5 + random_.uniform()) / std::sqrt(1 + precision);
    const Index bounces = orbit_.fly(time, precision, most);
    if (bounces > most || !orbit_.lands()) orbit_.at.go_to(before_.cast<double>());
    work += orbit_.work(bounces) + (2 * real(orbit_.velocity.size()));
  }

  [[nodiscard]] double energy() const { return orbit_.at.y.cast<double>().squaredNorm() / 2; }

  double work = 0;

 private:
  Orbit orbit_;
  Random random_;
  Normals normals_;
  Floats before_;
};

inline double variance_of(const Array& values) {
  return (values - values.mean()).square().sum() / real(values.size() - 1);
}

/// Precisions that fall to zero, each by one over the standard deviation of the energy there.
inline std::vector<double> cooling_schedule(CoolingRun run) {
  constexpr Index candidates = 960;
  constexpr Index passing = 32;  // Of those. A wider first Gaussian shortens the path.
  constexpr Index steps = 48;
  constexpr Index most_stages = 100'000;
  std::vector<double> needed(candidates);
  for (double& precision : needed) precision = run.candidate();
  std::sort(needed.begin(), needed.end());
  // A Gaussian much wider than the polytope, whose variance is 1, would only waste candidates.
  std::vector<double> schedule{std::max(needed[passing], 0.5)};
  run.begin(schedule[0]);
  Array energies(steps);
  while (schedule.back() > 0 && length(schedule) < most_stages) {
    report("planning the cooling", schedule[0] - schedule.back(), schedule[0]);
    for (double& energy : energies) {
      run.step(schedule.back());
      energy = run.energy();
    }
    schedule.push_back(std::max(0.0, schedule.back() - (1 / std::sqrt(variance_of(energies)))));
  }
  schedule.back() = 0;
  return schedule;
}

struct Cooled {
  /// Each run counts candidates until this many pass, which measures the first Gaussian's share.
  static constexpr Index passes = 16;
  Array log_weights;
  Array tries;
  double work = 0;  ///< Of one run.

  /// The estimate's relative variance, times the number of runs.
  [[nodiscard]] double scatter() const {
    const Array weights = (log_weights - log_weights.maxCoeff()).exp();
    return variance_of(weights / weights.mean()) + variance_of(tries / tries.mean());
  }

  /// The volume, over the integral of the first Gaussian on all of space. The count of candidates
  /// is negative binomial, for which the share below is unbiased.
  [[nodiscard]] double log_ratio() const {
    const double top = log_weights.maxCoeff();
    const double share = real((passes * tries.size()) - 1) / (tries.sum() - 1);
    return top + std::log((log_weights - top).exp().mean() * share);
  }
};

/// Independent runs, which take `steps` steps from each precision of the schedule to the next.
inline Cooled cool(const std::shared_ptr<const Facets>& facets, const std::vector<double>& schedule,
                   Index steps, Index runs, std::uint64_t seed, const char* stage) {
  Cooled cooled{Array::Zero(runs), Array::Zero(runs)};
  Array work(runs);
  std::atomic<Index> finished{0};
  parallel_for(runs, [&](Index r) {
    CoolingRun run(facets, Random(seed, r));
    for (Index pass = 0; pass < Cooled::passes; ++pass)
      cooled.tries[r] += real(run.begin(schedule[0]));
    double log_weight = 0;
    for (Index k = 1; k < length(schedule); ++k) {
      const double fall = (schedule[k - 1] - schedule[k]) / real(steps);
      for (Index left = steps - 1; left >= 0; --left) {
        log_weight += fall * run.energy();
        run.step(schedule[k] + (fall * real(left)));
        if (left % 16 == 0) report(stage, finished.load(), runs);
      }
    }
    cooled.log_weights[r] = log_weight;
    work[r] = run.work;
    ++finished;
  });
  cooled.work = work.mean();
  return cooled;
}

}  // namespace detail

/// The volume of a prepared polytope. One seed gives the same bits on any number of threads.
inline PolytopeVolume volume(const Interior& region, const VolumeOptions& options = {}) {
  using namespace detail;
  constexpr Index pilot_runs = 32;
  constexpr double least_runs = 128;  // Fewer would give a poor estimate of the error.
  constexpr double most_runs = 1e7;
  constexpr double most_scatter = 0.2;  // Of the log-weights. More would give them a heavy tail.
  constexpr double usual_work = 1e9;    // About a second.
  constexpr int most_pilots = 6;
  require(options.error == 0 || (options.error >= 1e-3 && options.error <= 1),
          "error: must be from 0.001 to 1, got ", options.error);
  const Index d = region.basis.cols();
  if (d == 0) return {};
  const ProgressScope scope(options.progress);
  Random seeds(options.seed);
  const WalkOptions walking;
  Chains chains(Matrix::Zero(d, walking.chains), seeds.bits());
  const Frame frame = warm_up(region, chains, walking);
  const auto facets = std::make_shared<const Facets>(region.a, region.b, frame, true);
  const std::vector<double> schedule = cooling_schedule({facets, Random(seeds.bits())});

  // Pilot runs settle the pace and the number of runs, and are then set aside.
  Index steps = 8 * length(schedule);
  Cooled pilot;
  for (int attempt = 1;; ++attempt) {
    pilot = cool(facets, schedule, steps, pilot_runs, seeds.bits(), "pacing the cooling");
    const double excess = variance_of(pilot.log_weights) / most_scatter;
    if (excess < 1 || attempt == most_pilots) break;
    steps = std::llround(real(steps) * std::min(1.5 * excess, 8.0));
  }
  // So few runs seldom include a large weight, and so understate the scatter.
  const double scatter =
      (1.5 * std::expm1(variance_of(pilot.log_weights))) + (1 / real(Cooled::passes));
  const double error = options.error > 0
                           ? options.error
                           : std::clamp(std::sqrt(scatter * pilot.work / usual_work), 0.01, 0.05);
  const Index runs = std::llround(std::clamp(scatter / (error * error), least_runs, most_runs));
  const Cooled cooled = cool(facets, schedule, steps, runs, seeds.bits(), "measuring the volume");
  const double log_gaussian = real(d) / 2 * std::log(2 * pi / schedule[0]);
  return {log_gaussian + cooled.log_ratio() + log_span(frame.axes) + log_span(region.basis),
          std::sqrt(cooled.scatter() / real(runs)), d};
}

inline PolytopeVolume volume(const Polytope& polytope, const VolumeOptions& options = {}) {
  return volume(find_interior(polytope, options.progress), options);
}

}  // namespace collocus
