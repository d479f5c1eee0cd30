// Everything that is learned from a rule's runs: a surrogate for each output in each stratum.
#pragma once

#include <algorithm>
#include <collocus/data/strata.hpp>
#include <collocus/estimate/components.hpp>
#include <collocus/surrogate/learning.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace collocus {

struct Fit;

struct FitOptions {
  std::vector<Limits> limits{};  ///< Empty, or one for each output.
  /// How many successive columns each output has, such as 1 for a number and more for a series. If
  /// empty, all the columns may be one series.
  std::vector<Index> widths{};
  double noise = 0;  ///< As in KernelOptions. If above 0, a run is one seed's, not its row's value.
  Progress progress{};
  /// The fit of a cheaper simulator with the same outputs, on the same samples. Its surrogates
  /// become inputs of the new ones, and each output is then fitted alone.
  std::shared_ptr<const Fit> cheap{};
};

namespace detail {

/// The runs of one stratum.
struct StratumRuns {
  Labels fitted;  ///< The nodes that its surrogates are conditioned on.
  Design design;
};

/// The runs, which every output shares.
struct Runs {
  Rule rule;
  std::vector<StratumRuns> strata;
  double noise = 0;

  [[nodiscard]] Index size() const { return rule.weights.size(); }

  [[nodiscard]] bool all_fitted() const {
    Index count = 0;
    for (const StratumRuns& stratum : strata) count += stratum.fitted.size();
    return count == size();
  }
};

/// One fitted column, which is an output or a component of a series: a surrogate for each stratum.
using Emulator = std::vector<Surrogate>;

/// Successive outputs that are fitted together. An output fitted alone is its own one component.
struct Block {
  Index first = 0;
  Components components;
  std::vector<Emulator> parts{};

  [[nodiscard]] Index width() const { return components.loadings.cols(); }
  [[nodiscard]] bool alone() const { return width() == 1; }
};

}  // namespace detail

/// Vectors have an entry for each output.
struct Fit {
  Vector noise;  ///< The standard deviation of the simulator's noise, as fitted.
  /// The root mean square error of predicting each run from the others, raised to allow for the
  /// structure's having been chosen on all of them.
  Vector miss;
  Vector quality;  ///< The share of the variance that is left when that error is taken away.
  Vector lowest;   ///< Among the runs.
  Vector highest;
  Matrix outputs;
  std::vector<Limits> limits;

  std::shared_ptr<const detail::Runs> runs;
  std::vector<detail::Block> blocks;
  std::shared_ptr<const Fit> cheap;

  /// Whether the runs of an output differ by more than rounding.
  [[nodiscard]] bool varies(Index output) const {
    return detail::differ(lowest[output], highest[output]);
  }

  [[nodiscard]] Index block_of(Index output) const {
    return std::partition_point(blocks.begin(), blocks.end(),
                                [&](const detail::Block& block) { return block.first <= output; }) -
           blocks.begin() - 1;
  }
};

namespace detail {

inline std::shared_ptr<const Runs> gather_runs(const Samples& samples, Rule rule, double noise) {
  check_noise(noise);
  const EmpiricalMeasure measure = measure_for(samples, rule.fingerprint);
  const std::vector<std::vector<Label>> places = nodes_by_stratum(rule, samples, measure);
  rule.labels.resize(0);
  rule.fingerprint = measure.fingerprint;
  // An exact rule's answers come from its runs, and its surrogate only serves other points.
  const Index most = rule.exact && noise == 0 ? 1'000 : most_conditioned_runs;
  Runs runs{std::move(rule), std::vector<StratumRuns>(places.size()), noise};
  for (Index s = 0; s < length(places); ++s) {
    if (places[s].empty()) continue;
    const Vector even = Vector::Ones(length(places[s]));
    const Labels fitted = to_labels(places[s])(draw_subsample(even, even, most, Random(0)).members);
    runs.strata[s] = {fitted, Design(measure.strata[s], View(runs.rule.nodes).take(fitted), noise)};
  }
  return std::make_shared<const Runs>(std::move(runs));
}

inline void check_limits(const Matrix& y, const std::vector<Limits>& limits) {
  require(length(limits) == y.cols(), "limits: expected one for each of ", y.cols(),
          " outputs, got ", limits.size());
  for (Index j = 0; j < y.cols(); ++j) {
    const auto [low, high] = limits[j];
    require(!is_nan(low) && !is_nan(high) && low < high,
            "limits: the low one must be below the high one, got ", low, " and ", high);
    for (Index i = 0; i < y.rows(); ++i) {
      if (y(i, j) >= low && y(i, j) <= high) continue;
      throw InputError(text("y: node ", i, y.cols() > 1 ? text(", output ", j, ",") : "", " has ",
                            y(i, j), ", which is outside its limits of ", low, " to ", high));
    }
  }
}

/// Outputs are fitted alone, but for a series that is long, and that a few components hold or that
/// is too long to afford.
inline std::vector<Block> plan_blocks(const Matrix& y, const Vector& weights,
                                      std::vector<Index> widths) {
  constexpr Index short_series = 64;
  constexpr double well_held = 1e-3;
  // About half a minute's work, since a fit's time grows a little slower than the square of k.
  const double affordable = 1'500 * std::pow(50 / real(std::max<Index>(y.rows(), 50)), 1.6);
  if (widths.empty()) widths = {y.cols()};
  require(*std::min_element(widths.begin(), widths.end()) > 0 &&
              std::accumulate(widths.begin(), widths.end(), Index{0}) == y.cols(),
          "widths: they must add up to the ", y.cols(), " outputs");
  std::vector<Block> blocks;
  Index first = 0;
  for (const Index width : widths) {
    if (width > short_series && y.rows() >= least_runs) {
      Components components = principal_components(y.middleCols(first, width), weights);
      // With about as many components as runs, any outputs at all are held.
      const bool held =
          components.worst_share < well_held && components.scores.cols() < y.rows() - 1;
      if (held || real(width) > affordable) {
        blocks.push_back({std::exchange(first, first + width), std::move(components)});
        continue;
      }
    }
    for (const Index end = first + width; first < end; ++first) {
      blocks.push_back(
          {first, {y.col(first), Matrix::Ones(1, 1), RowVector::Zero(1), Vector::Zero(1)}});
    }
  }
  return blocks;
}

/// Runs task(0), ..., task(count - 1) on a thread each if there are enough to go round, and
/// otherwise in turn, so that each can use the threads itself.
template <class Task>
void for_each_output(const char* stage, Index count, const Task& task) {
  std::atomic<Index> done{0};
  parallel_for(
      count,
      [&](Index i) {
        report(stage, done.load(), count);
        task(i);
        ++done;
      },
      count >= Index{2} * thread_count());
}

/// An output's cheap surrogate in one stratum, if there is one.
inline const Surrogate* cheap_surrogate(const Fit& fit, Index output, Index stratum) {
  return fit.cheap ? &fit.cheap->blocks[output].parts[0][stratum] : nullptr;
}

inline void learn_blocks(Fit& fit) {
  std::vector<std::pair<Block*, Index>> columns;
  for (Block& block : fit.blocks) {
    block.parts.resize(block.components.scores.cols());
    for (Index c = 0; c < length(block.parts); ++c) columns.emplace_back(&block, c);
  }
  for_each_output("fitting the surrogate", length(columns), [&](Index i) {
    const auto [block, c] = columns[i];
    for (const StratumRuns& stratum : fit.runs->strata) {
      const Vector y = block->components.scores(stratum.fitted, c);
      block->parts[c].push_back(
          y.size() == 0
              ? Surrogate{}
              : learn(stratum.design, y, block->alone() ? fit.limits[block->first] : Limits{},
                      cheap_surrogate(fit, block->first, length(block->parts[c]))));
    }
  });
}

/// For each node (down) and each of a block's components (across), figure(surrogate, its outputs).
/// A node that no surrogate is conditioned on gets `otherwise`.
template <class Figure>
Matrix at_runs(const Runs& runs, const Block& block, double otherwise, const Figure& figure) {
  Matrix values = Matrix::Constant(runs.size(), length(block.parts), otherwise);
  for (Index c = 0; c < values.cols(); ++c) {
    for (Index s = 0; s < length(runs.strata); ++s) {
      const Labels& fitted = runs.strata[s].fitted;
      values(fitted, c) = figure(block.parts[c][s], Vector(block.components.scores(fitted, c)));
    }
  }
  return values;
}

/// Sets the figures that say how well each output is fitted.
inline void assess(Fit& fit) {
  const Runs& runs = *fit.runs;
  // Half by the rule's weights, and half evenly, since a steered run may have no weight.
  Vector weights = Vector::Zero(runs.size());
  for (const StratumRuns& stratum : runs.strata) {
    weights(stratum.fitted) =
        runs.rule.weights(stratum.fitted).array().abs() + (1 / real(runs.size()));
  }
  const Vector root = (weights / weights.sum()).cwiseSqrt();
  fit.noise = fit.miss = fit.quality = Vector(fit.outputs.cols());
  for (const Block& block : fit.blocks) {
    poll();
    const Components& components = block.components;
    const Matrix misses = at_runs(
        runs, block, 0, [](const Surrogate& part, const Vector& y) { return part.misses(y); });
    const Matrix honest =
        at_runs(runs, block, 0, [](const Surrogate& part, const Vector& y) -> Array {
          return part.optimism() * part.misses(y);
        });
    const Matrix noises = at_runs(runs, block, 0, [](const Surrogate& part, const Vector& y) {
      return part.noise(y.size());
    });
    const Vector noise = (root.asDiagonal() * noises).colwise().stableNorm();
    for (Index j = 0; j < block.width(); ++j) {
      const Index output = block.first + j;
      const Vector y = fit.outputs.col(output).array() - fit.outputs(0, output);
      const double spread =
          root.cwiseProduct((y.array() - root.cwiseAbs2().dot(y)).matrix()).stableNorm();
      const double residual = components.residual[j];
      const auto size_of = [&](const Matrix& parts) {
        return std::hypot(root.cwiseProduct(parts * components.loadings.col(j)).stableNorm(),
                          residual);
      };
      // Optimism alone cannot make a surrogate worse than a constant.
      fit.miss[output] = std::max(size_of(misses), std::min(size_of(honest), spread));
      fit.noise[output] =
          std::hypot(noise.cwiseProduct(components.loadings.col(j)).stableNorm(), residual);
      fit.quality[output] = fit.varies(output) ? 1 - std::pow(fit.miss[output] / spread, 2)
                                               : real(runs.size() > 1 ? 1 : 0);
    }
  }
}

/// A fit that has its runs and outputs, but no surrogates yet.
inline Fit unlearned(std::shared_ptr<const Runs> runs, Matrix y, std::vector<Limits> limits,
                     std::shared_ptr<const Fit> cheap) {
  check_outputs(runs->size(), y);
  if (cheap) {
    require(cheap->runs->rule.fingerprint == runs->rule.fingerprint,
            "cheap: its runs are for other samples");
    require(length(cheap->blocks) == y.cols() && cheap->outputs.cols() == y.cols(),
            "cheap: expected the same ", y.cols(), " outputs, each fitted alone");
  }
  if (limits.empty()) limits.resize(y.cols());
  check_limits(y, limits);
  Vector lowest = y.colwise().minCoeff();
  Vector highest = y.colwise().maxCoeff();
  return {{},
          {},
          {},
          std::move(lowest),
          std::move(highest),
          std::move(y),
          std::move(limits),
          std::move(runs),
          {},
          std::move(cheap)};
}

inline Fit fit_outputs(std::shared_ptr<const Runs> runs, Matrix y, std::vector<Limits> limits = {},
                       std::vector<Index> widths = {}, std::shared_ptr<const Fit> cheap = {}) {
  if (cheap) widths.assign(y.cols(), 1);
  Fit fit = unlearned(std::move(runs), std::move(y), std::move(limits), std::move(cheap));
  fit.blocks = plan_blocks(fit.outputs, fit.runs->rule.weights, std::move(widths));
  learn_blocks(fit);
  assess(fit);
  return fit;
}

}  // namespace detail

/// Learns a surrogate of each output. `y` has a row for each node of the rule, and a column for
/// each output. Throws InputError if a value is not finite or is outside its limits.
inline Fit fit_surrogates(const Samples& samples, const Rule& rule, const View& y,
                          const FitOptions& options = {}) {
  using namespace detail;
  const ProgressScope scope(options.progress);
  return fit_outputs(gather_runs(samples, rule, options.noise), y.copy(), options.limits,
                     options.widths, options.cheap);
}

}  // namespace collocus
