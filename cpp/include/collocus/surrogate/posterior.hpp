// A surrogate's joint law over a few thousand points: its covariances, and draws from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/dense.hpp>
#include <collocus/data/subsample.hpp>
#include <collocus/surrogate/surrogate.hpp>
#include <collocus/surrogate/tuning.hpp>
#include <stdexcept>
#include <vector>

namespace collocus::detail {

/// One member's law, in latent units.
struct Posterior {
  const Member* member;
  LatentLaw law;
  Array variance;  ///< At unit amplitude, without the simulator's noise.
  /// How the mean moves with the hyperparameters, which are themselves uncertain. The products of
  /// its rows add to the covariance (Zimmerman and Cressie 1992).
  Matrix drifts;

  Posterior(const Member& of, const Coordinates& points)
      : member(&of),
        law(of.at(points)),
        variance(law.projection.variance().array() + rounding_noise(of.model.process.size())),
        drifts(Matrix::Zero(points.size(), of.perturbations.cols())) {
    // Small enough to be linear, and large enough to stand clear of rounding.
    constexpr double step = 0.1;
    for (Index r = 0; r < drifts.cols(); ++r) {
      const Vector parameters = of.model.parameters + (step * of.perturbations.col(r));
      const std::optional<Hypothesis> moved = stable_model(of.model.structure, parameters, of.runs);
      if (!moved) throw std::runtime_error("a surrogate cannot be fitted near its own parameters");
      drifts.col(r) = (moved->process.mean(moved->sites(points)).array() - law.mean) /
                      (step * std::sqrt(real(drifts.cols())));
    }
  }

  /// Between every point and the listed ones, at unit amplitude.
  [[nodiscard]] Matrix covariance(const Labels& listed) const {
    Matrix result = member->model.process.covariance(law.sites, law.projection, listed);
    for (Index m = 0; m < listed.size(); ++m) result(listed[m], m) = variance[listed[m]];
    return result;
  }
};

/// Standard normal numbers in runs that start at random places of one pool, which is far cheaper
/// than making each afresh.
class NormalPool {
 public:
  NormalPool(Index longest, Random& random)
      : random_(&random),
        pool_(Array::NullaryExpr(longest + starts, [&] { return random.normal(); })) {}

  [[nodiscard]] auto next(Index count) { return pool_.segment(random_->below(starts), count); }

 private:
  static constexpr Index starts = 8'192;
  Random* random_;
  Array pool_;
};

struct DrawOptions {
  Index pairs = 128;  ///< Each draw comes with its mirror image about the mean.
  std::uint64_t stream = 0;
  bool with_noise = true;  ///< Each point gets a run's noise; else its mean over that noise.
  Array beyond{};  ///< Empty, or how far each point lies outside the rows that the runs came from.
};

/// As many landmarks as runs hold most of the posterior's variance. These bounds keep a small fit's
/// intervals as they would be with more, and a large one's draws within seconds.
inline constexpr Index least_landmarks = 96;
inline constexpr Index most_drawn_landmarks = 1'000;

/// A random factor on the strays of one draw. Real simulators depart from any model further than it
/// allows, and by more in some studies than in others. The figures make the intervals hold on the
/// tuning half of the published models.
inline double widening(const Member& member, Random& random) {
  constexpr double typical = 0.9;
  constexpr double upward = 0.4;  // The standard deviations of its logarithm on each side.
  constexpr double downward = 0.7;
  const double luck = random.normal();
  return typical * member.optimism() * std::exp(luck * (luck > 0 ? upward : downward));
}

/// Fills `draws`, whose columns are in pairs, with outputs from one member. The covariance is exact
/// for some landmarks, drawn by `weight` times variance as in randomly pivoted Cholesky (Chen,
/// Epperly, Tropp and Webber 2025). What they leave is taken as correlated in as many groups of
/// points as there are runs and landmarks, so that it does not average away over many rows.
inline void draw_member(const Member& member, const Coordinates& points, const Vector& weight,
                        const DrawOptions& options, Random& random, Panel draws) {
  const bool with_noise = options.with_noise;
  const Posterior posterior(member, points);
  const LatentLaw& law = posterior.law;
  const Index n = points.size();
  const Index k = member.model.process.size();
  const Index pairs = draws.cols() / 2;
  const Vector size = (weight.array() * law.scale.square() * posterior.variance).max(1e-300);
  const Labels landmarks =
      draw_subsample(size, size, std::clamp<Index>(k, least_landmarks, most_drawn_landmarks),
                     random)
          .members;
  Matrix root = posterior.covariance(landmarks);
  const std::optional<Matrix> factor =
      factor_with_jitter(root(landmarks, every), 1e-6 * root(landmarks, every).diagonal().mean());
  if (!factor) throw std::runtime_error("a surrogate's covariance is not positive definite");
  divide_by_transpose(*factor, root);
  const Array rest = (posterior.variance - root.rowwise().squaredNorm().array()).max(0.0).sqrt();
  const auto normals = [&](Index rows) {
    return Matrix(Matrix::NullaryExpr(rows, pairs, [&] { return random.normal(); }));
  };
  const Matrix smooth = product(root, normals(root.cols()));
  const Matrix drift = posterior.drifts * normals(posterior.drifts.cols());
  const Index groups = std::min(n, k + landmarks.size());
  const OutputMap& map = member.model.structure.output;
  const double freedom =
      std::max(member.runs.freedom - real(length(member.model.structure.trend.terms)), 1.0);
  // No run has tested the model's form out there, so the doubt grows with the distance squared.
  const Array doubt =
      options.beyond.size() > 0 ? (1 + options.beyond).square().eval() : Array::Ones(n);
  NormalPool pool(n, random);
  for (Index pair = 0; pair < pairs; ++pair) {
    poll();
    // The amplitude is only estimated: this is near the logarithm of a chi law's ratio to its mean.
    const double estimated =
        std::exp(random.normal() * std::sqrt((0.5 / freedom) + (2 / (freedom * freedom))));
    const double wider = widening(member, random);
    const Array rough = pool.next(groups).replicate(ceil_div(n, groups), 1).topRows(n);
    Array stray =
        wider * doubt *
        ((law.scale * (smooth.col(pair).array() + (rest * rough))) + drift.col(pair).array());
    if (with_noise) stray += std::sqrt(member.model.noise) * law.scale * pool.next(n);
    const double averaged = with_noise ? 0 : member.model.noise_variance();
    for (const Index side : {0, 1}) {
      draws.col((2 * pair) + side) = map.strayed(
          law.mean, stray * (side == 0 ? estimated : -estimated), averaged, pair % 4 == 0);
    }
  }
}

/// Adds each level's effect to the draws, in pairs of opposite sign. Student's law has tails too
/// heavy for a few hundred random numbers to show, so its quantiles are dealt out instead.
inline void add_level_effects(const Surrogate& surrogate, const Coordinates& points, Random& random,
                              Matrix& draws) {
  const Index pairs = draws.cols() / 2;
  Labels order = first_labels(pairs);
  for (const LevelEffect& effect : surrogate.effects) {
    const Vector shift = effect.size * effect.level.at(points);
    random.shuffle(order);
    for (Index pair = 0; pair < pairs; ++pair) {
      // The radius of Bailey's (1994) polar method, times the root mean square of its cosine.
      const double u = (real(order[pair]) + 0.5) / real(pairs);
      const double size = std::sqrt(effect.freedom * (std::pow(u, -2 / effect.freedom) - 1) / 2);
      const double t = random.uniform() < 0.5 ? size : -size;
      draws.col(2 * pair) += t * shift;
      draws.col((2 * pair) + 1) -= t * shift;
    }
  }
}

/// Outputs at some points (down) under draws of the surrogate (across). `weight` says how much each
/// point counts, and only steers where the covariance is most exact.
// NOLINTNEXTLINE(misc-no-recursion)
inline Matrix draw(const Surrogate& surrogate, const Coordinates& points, const Vector& weight,
                   const DrawOptions& options) {
  Matrix draws = Matrix::Constant(points.size(), 2 * options.pairs, surrogate.level);
  std::vector<Index> ends{0};
  double total = 0;
  for (const Member& member : surrogate.members) {
    total += member.share;
    ends.push_back(std::lround(total * real(options.pairs)));
  }
  if (surrogate.members.empty()) return draws;
  const Coordinates inputs = surrogate.inputs(points);
  const auto fill = [&](Index m) {
    if (ends[m] == ends[m + 1]) return;
    Random random(options.stream, m);
    draw_member(surrogate.members[m], inputs, weight, options, random,
                draws.middleCols(2 * ends[m], 2 * (ends[m + 1] - ends[m])));
  };
  parallel_for(length(surrogate.members), fill);
  Random random(options.stream, surrogate.members.size());
  add_level_effects(surrogate, points, random, draws);
  if (const auto& cheap = surrogate.cheap.surrogate) {
    const Matrix strays =
        draw(*cheap, points, weight, {options.pairs, random.bits(), false}).colwise() -
        cheap->predict(points).matrix();
    draws += surrogate.cheap_slope(points).matrix().asDiagonal() * strays;
  }
  return draws.cwiseMax(-largest_value).cwiseMin(largest_value);
}

}  // namespace collocus::detail
