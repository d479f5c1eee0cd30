// Which inputs matter to each output, with intervals from draws of the surrogate.
#pragma once

#include <algorithm>
#include <collocus/estimate/answers.hpp>
#include <collocus/estimate/shapley.hpp>
#include <utility>
#include <vector>

namespace collocus {

/// Each output's draws are shared out one by one, so their number is limited.
inline constexpr Index max_importance_intervals = 1'000;

struct ImportanceOptions {
  /// Each input's group, numbered from 0, and then the stratum's if there are strata. If empty,
  /// each is a group of its own.
  Labels groups{};
  std::vector<Index> outputs{};  ///< If empty, all of them.
  bool intervals = true;
  bool other_samples = false;  ///< See AnswerOptions.
  Progress progress{};
};

/// A row for each group, and a column for each output.
struct Importances {
  /// Shapley effects, as shares of the explained variance. A column sums to 1, or to 0 for an
  /// output that is constant.
  Matrix shares;
  Matrix low;  ///< The ends of the 95% intervals, if they were asked for.
  Matrix high;
  /// The share of each output's variance that is given to no input: noise, and detail that the runs
  /// have not resolved.
  Vector unexplained;
};

namespace detail {

/// Functions of the inputs at a sample of the rows, on which outputs are projected.
class Projector {
 public:
  Projector(const Samples& samples, const Table& whole)
      : table_(sampled(whole)), expansion_(inputs(samples), terms()) {
    const Index count = expansion_.size();
    const Matrix gram =
        parallel_sum(table_.size(), block_rows, Matrix::Zero(1 + count, 1 + count).eval(),
                     [&](Matrix& sum, Index begin, Index size) {
                       const Matrix scaled =
                           table_.mass.segment(begin, size).cwiseSqrt().asDiagonal() *
                           expansion_.at(first_labels(size).array() + static_cast<Label>(begin));
                       sum.selfadjointView<Eigen::Lower>().rankUpdate(scaled.transpose());
                     })
            .selfadjointView<Eigen::Lower>();
    const Vector means = gram.col(0).tail(count);
    covariance_ = gram.bottomRightCorner(count, count) - means * means.transpose();
    // Inputs computed from others make terms dependent. The later one then explains nothing new.
    covariance_.diagonal().array() += 1e-10 * (1 + gram.diagonal().tail(count).array());
  }

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] Index size() const { return expansion_.size(); }

  /// The covariances of the terms (down) with some functions (across), which are given at the
  /// listed positions with their masses.
  [[nodiscard]] Matrix links(const Labels& positions, const Vector& mass,
                             const Matrix& values) const {
    const Matrix weighted =
        mass.asDiagonal() * (values.rowwise() - (mass.transpose() * values / mass.sum()));
    return parallel_sum(
        positions.size(), block_rows, Matrix::Zero(size(), values.cols()).eval(),
        [&](Matrix& sum, Index begin, Index count) {
          sum.noalias() +=
              expansion_.at(positions.segment(begin, count)).rightCols(size()).transpose() *
              weighted.middleRows(begin, count);
        });
  }

  [[nodiscard]] Matrix effects(const Labels& groups, const Matrix& links) const {
    return shapley_effects(expansion_, groups(to_labels(columns_)), groups.maxCoeff() + 1,
                           covariance_, links);
  }

 private:
  /// Every stratum gets some rows, however rare it is.
  static Table sampled(const Table& whole) {
    Vector size = whole.mass;
    for (Index s = 0; s < whole.strata(); ++s) {
      auto own = size.segment(whole.starts[s], whole.starts[s + 1] - whole.starts[s]);
      own *= 1 + (0.01 / (own.sum() + 1e-100));
    }
    const Index count = std::min<Index>(100'000, 3'000'000 / whole.values.cols());
    const Subsample drawn = draw_subsample(whole.mass, size, count, Random(0));
    return whole.take(drawn.members, drawn.mass);
  }

  /// Twenty rows a term keep the projections from fitting the rows' accidents.
  [[nodiscard]] Index terms() const {
    const Index p = table_.values.cols();
    return std::clamp<Index>(std::min(60 * p, 300 + p), 1, 1 + (table_.size() / 20));
  }

  [[nodiscard]] std::vector<Expansion::Input> inputs(const Samples& samples) {
    const InputScales scales(pooled_population(samples));
    const std::vector<Axis>& axes = scales.embedding().axes();
    const Coordinates points = scales(samples.values, table_.rows);
    const Index degree = std::clamp<Index>(terms() / samples.values.cols(), 2, 12);
    // Many powers of a skewed input's logarithm follow its tail better than its own powers do.
    const Matrix& standard = points.in_scale(points.logged.size() > 0 && degree > 3);
    std::vector<Expansion::Input> result(axes.size());
    parallel_for(length(axes), [&](Index j) {
      const Axis& axis = axes[j];
      if (axis.is_categorical()) {
        const Labels levels = table_.rows.unaryExpr([&](Label row) {
          return static_cast<Label>(axis.level_of(samples.values(row, axis.column)));
        });
        result[j] = Expansion::of_labels(levels, table_.mass);
        return;
      }
      const Array x = axis.period == 0
                          ? Array(standard.col(axis.coordinate))
                          : Array::NullaryExpr(table_.size(), [&](Index i) {
                              return axis.radians(samples.values(table_.rows[i], axis.column));
                            });
      result[j] = Expansion::of_column(x, axis.period > 0, table_.mass, degree);
    });
    for (const Axis& axis : axes) columns_.push_back(static_cast<Label>(axis.column));
    if (samples.strata.size() > 0) {
      result.push_back(Expansion::of_labels(samples.strata(table_.rows), table_.mass));
      columns_.push_back(static_cast<Label>(samples.values.cols()));
    }
    return result;
  }

  Table table_;
  std::vector<Label>
      columns_;  ///< Of each of the expansion's inputs; past the last for the stratum.
  Expansion expansion_;
  Matrix covariance_;
};

/// Each output's covariances with the terms, in units of its runs' range: those of its prediction,
/// and then those of each draw.
struct OutputLinks {
  Matrix links;
  Vector variances;  ///< Of each output's prediction, in the same units.

  OutputLinks(const Fit& fit, const std::vector<Index>& outputs, const Projector& projector,
              Index draws)
      : links(Matrix::Zero(projector.size(), length(outputs) * (1 + draws))),
        variances(Vector::Zero(length(outputs))) {
    constexpr Index drawn_rows = 8'192;
    const Table& table = projector.table();
    for_each_block(
        "running the surrogate", fit, outputs,
        [&](const Block& block, const std::vector<Index>& places) {
          Matrix parts = forecast(*fit.runs, block, table);
          const double unit =
              std::max(block.components.scores.maxCoeff() - block.components.scores.minCoeff(),
                       1 / largest_value);
          Matrix centred = parts;
          for (Index c = 0; c < parts.cols(); ++c)
            pin_runs(*fit.runs, block.components.scores.col(c), table, centred.col(c));
          centred = (centred.rowwise() - centred.row(0)).eval() / unit;
          centred.rowwise() -= (table.mass.transpose() * centred).eval();
          const Matrix own = projector.links(first_labels(table.size()), table.mass, centred);
          const Matrix covariance = centred.transpose() * table.mass.asDiagonal() * centred;
          Matrix moves(projector.size() * draws, parts.cols());
          if (draws > 0) {
            const DrawnRows rows(*fit.runs, block, table, Array::Ones(table.size()), drawn_rows,
                                 {draws / 2, 0, false});
            for (Index c = 0; c < parts.cols(); ++c) {
              const Matrix strays = rows.draws.col(c).reshaped(rows.table.size(), draws).colwise() -
                                    parts(rows.positions, c).eval();
              moves.col(c) =
                  projector.links(rows.positions, rows.table.mass, strays / unit).reshaped();
            }
          }
          for (const Index place : places) {
            const Index output = outputs[place];
            if (!fit.varies(output)) continue;
            const Vector loadings = block.components.loadings.col(output - block.first) *
                                    (unit / (fit.highest[output] - fit.lowest[output]));
            auto columns = links.middleCols(place * (1 + draws), 1 + draws);
            columns.colwise() = own * loadings;
            columns.rightCols(draws) += (moves * loadings).reshaped(projector.size(), draws);
            variances[place] = loadings.dot(covariance * loadings);
          }
        });
  }
};

}  // namespace detail

/// Each group's share of each output's variance, fair to inputs that depend on each other.
inline Importances importances(const Fit& fit, const Samples& samples,
                               const ImportanceOptions& options = {}) {
  using namespace detail;
  const ProgressScope scope(options.progress);
  const std::vector<Index> outputs = chosen_outputs(fit, options.outputs);
  const Index count = length(outputs);
  const Index inputs = samples.values.cols() + (samples.strata.size() > 0 ? 1 : 0);
  const Labels groups = options.groups.size() > 0 ? options.groups : first_labels(inputs);
  require(groups.size() == inputs && groups.minCoeff() >= 0 && groups.maxCoeff() < inputs,
          "groups: expected a number from 0 for each of ", inputs, " inputs");
  require(!options.intervals || count <= max_importance_intervals, "importances: ", count,
          " outputs is above the limit of ", max_importance_intervals,
          " for intervals; choose some");
  const Index draws = options.intervals ? 80 : 0;  // The fewest with two in each tail of 2.5%.
  const Projector projector(samples, table_for(fit, samples, options.other_samples));
  const OutputLinks found(fit, outputs, projector, draws);
  const Matrix effects = projector.size() > 0
                             ? projector.effects(groups, found.links)
                             : Matrix::Zero(groups.maxCoeff() + 1, found.links.cols());
  const Array explained = effects.colwise().sum();
  const Matrix shares = effects * explained.max(1e-200).inverse().matrix().asDiagonal();
  Importances result{shares(every, Eigen::seqN(0, count, 1 + draws)), {}, {}, Vector::Zero(count)};
  if (options.intervals) result.low = result.high = result.shares;
  for (Index i = 0; i < count; ++i) {
    const Index output = outputs[i];
    const Index first = i * (1 + draws);
    const Block& block = fit.blocks[fit.block_of(output)];
    const bool learned =
        fit.varies(output) && std::any_of(block.parts[0].begin(), block.parts[0].end(),
                                          [](const Surrogate& s) { return s.informed; });
    if (fit.varies(output)) {
      const double missed =
          std::pow(fit.miss[output] / (fit.highest[output] - fit.lowest[output]), 2);
      result.unexplained[i] =
          std::clamp(1 - (explained[first] / (found.variances[i] + missed + 1e-200)), 0.0, 1.0);
    }
    for (Index g = 0; g < shares.rows() && options.intervals; ++g) {
      const Answer middle = middle_of(shares.row(g).segment(first + 1, draws));
      result.low(g, i) = std::min(result.low(g, i), middle.low);
      result.high(g, i) = learned ? std::max(result.high(g, i), middle.high) : 1;
    }
  }
  return result;
}

/// The shares alone: a row for each input, then one for the stratum if there are strata.
inline Matrix importance(const Fit& fit, const Samples& samples, const Progress& progress = {}) {
  return importances(fit, samples, {{}, {}, false, false, progress}).shares;
}

}  // namespace collocus
