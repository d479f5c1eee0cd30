// Answers to goals, all by one mechanism: draws of the surrogate over the rows.
#pragma once

#include <algorithm>
#include <collocus/estimate/interval.hpp>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace collocus {

struct AnswerOptions {
  /// An output that is the same in every run, such as a time axis, is taken to be so in every row.
  bool trust_constants = false;
  /// The samples may be another table than the one that the runs were chosen from.
  bool other_samples = false;
  Progress progress{};
};

namespace detail {

/// Draws of a block's components at a sample of the rows.
struct DrawnRows {
  Labels positions;
  Table table;  ///< Its masses stand for all the rows.
  Matrix draws;
  Matrix noise;  ///< For a series: of unit variance, in the shape of one output's draws.

  /// Rows are drawn in proportion to their mass times `relevance`.
  DrawnRows(const Runs& runs, const Block& block, const Table& whole, const Array& relevance,
            Index count, const DrawOptions& options) {
    const Subsample drawn =
        draw_subsample(whole.mass, (whole.mass.array() * relevance).max(1e-300), count, Random(0));
    positions = drawn.members;
    table = whole.take(positions, drawn.mass * drawn.total);
    draws = forecast_draws(runs, block, table, options);
    if (!block.alone()) draw_series_noise(runs);
  }

  /// One output's draws (across) at the rows (down).
  [[nodiscard]] Matrix of_output(const Fit& fit, Index output) const {
    const Block& block = fit.blocks[fit.block_of(output)];
    Matrix values =
        output_from(fit, output, draws).reshaped(table.size(), draws.rows() / table.size());
    if (const double residual = block.components.residual[output - block.first]; residual > 0) {
      // What a series' components leave is noise, whose mean is known as well as the rule knows it.
      values = (values + (residual * noise))
                   .cwiseMax(fit.limits[output].low)
                   .cwiseMin(fit.limits[output].high);
    }
    pin_runs(*fit.runs, fit.outputs.col(output), table, values);
    return values;
  }

 private:
  void draw_series_noise(const Runs& runs) {
    Random random(0);
    NormalPool pool(table.size(), random);
    noise.resize(table.size(), draws.rows() / table.size());
    for (Index d = 0; d < noise.cols(); d += 2) {
      noise.col(d) = pool.next(table.size()) + (runs.rule.weights.norm() * random.normal());
      noise.col(d + 1) = -noise.col(d);
    }
  }
};

/// The goals of one block's outputs.
class BlockAnswers {
 public:
  BlockAnswers(const Fit& fit, const Block& block, const Table& table, const AnswerOptions& options)
      : fit_(&fit),
        block_(&block),
        table_(&table),
        options_(&options),
        open_(*fit.runs, table),
        parts_(forecast(*fit.runs, block, table)),
        surplus_(surplus()) {}

  /// Each goal's answer goes to its place in `answers`.
  void answer(const std::vector<Goal>& goals, const std::vector<Index>& places,
              std::vector<Answer>& answers) {
    // Each of a few goals gets the rows that matter to it. More must share one sample.
    constexpr Index few = 8;
    std::map<Index, std::vector<Index>> means;
    std::map<Index, std::vector<Index>> others;
    Index count = 0;
    for (const Index place : places) {
      const bool is_mean = goals[place].kind == Goal::Kind::mean;
      (is_mean ? means : others)[goals[place].output].push_back(place);
      count += is_mean ? 0 : 1;
    }
    if (!means.empty()) answer_means(goals, means, answers);
    if (count > few) {
      answer_together(goals, others, answers);
      return;
    }
    for (const auto& [output, own] : others) {
      const Prediction prediction = predicted(output, goals, own);
      for (const Index place : own) {
        const Array relevance = prediction.relevance(goals[place], deviations(output));
        answer_from(drawn_rows(relevance, sample_size(goals[place]), {}), prediction, goals,
                    {place}, answers);
      }
    }
  }

 private:
  /// Several rows for each run keep the sampling error well below the surrogate's.
  [[nodiscard]] Index sample_size(const Goal& goal) const {
    return std::clamp<Index>(8 * fit_->runs->size(), goal.is_extreme() ? 4'096 : 2'048, 8'192);
  }

  [[nodiscard]] DrawnRows drawn_rows(const Array& relevance, Index count,
                                     const DrawOptions& options) const {
    return {*fit_->runs, *block_, *table_, relevance, count, options};
  }

  [[nodiscard]] Prediction predicted(Index output, const std::vector<Goal>& goals,
                                     const std::vector<Index>& own) const {
    Vector values = output_from(*fit_, output, parts_);
    pin_runs(*fit_->runs, fit_->outputs.col(output), *table_, values);
    const auto is_quantile = [&](Index place) { return goals[place].kind == Goal::Kind::quantile; };
    return {std::move(values), table_->mass, std::any_of(own.begin(), own.end(), is_quantile)};
  }

  [[nodiscard]] Array deviations(Index output) {
    if (deviations_.size() == 0)
      deviations_ = forecast_deviations(*fit_->runs, *block_, *table_, parts_);
    const Index j = output - block_->first;
    Array result = (deviations_ * block_->components.loadings.col(j).cwiseAbs()).array() +
                   block_->components.residual[j];
    for (const auto& [position, node] : table_->run)
      result[position] *= fit_->runs->noise > 0 ? 1 : 0;
    return result;
  }

  /// A stand-in for the surrogate's deviation that costs next to nothing: it is largest at rows
  /// that are remote in their inputs or in their outputs.
  [[nodiscard]] Array remoteness() const {
    Array result(table_->size());
    for_row_blocks(*fit_->runs, *table_, [&](Index, const Coordinates& points, Index first) {
      result.segment(first, points.size()) =
          points.plain.rowwise().squaredNorm() / real(points.plain.cols() + 1);
    });
    result = 1 + result.square().min(1e6);
    for (Index c = 0; c < parts_.cols(); ++c) {
      const Prediction part(parts_.col(c), table_->mass, false);
      result +=
          ((part.values.array() - part.mean) / (part.deviation + (1e-3 * part.unit))).square() /
          real(parts_.cols());
    }
    return result;
  }

  /// The weighted sum of each component's residuals, if some runs were too many to condition on.
  [[nodiscard]] Vector surplus() const {
    const Runs& runs = *fit_->runs;
    if (runs.all_fitted() || open_.mass.sum() == 0) return Vector::Zero(parts_.cols());
    const Table nodes = table_of_points(runs, runs.rule.nodes, runs.rule.strata);
    return (block_->components.scores(nodes.rows, every) - forecast(runs, *block_, nodes))
               .transpose() *
           runs.rule.weights(nodes.rows).eval();
  }

  /// Nothing, if the rule was made for another table.
  [[nodiscard]] std::optional<Weighed> weighed(Index output) const {
    if (options_->other_samples) return std::nullopt;
    return Weighed{mean(fit_->runs->rule.weights, fit_->outputs.col(output))[0],
                   surplus_.dot(block_->components.loadings.col(output - block_->first))};
  }

  void answer_from(const DrawnRows& rows, const Prediction& prediction,
                   const std::vector<Goal>& goals, const std::vector<Index>& own,
                   std::vector<Answer>& answers) const {
    const Index output = goals[own[0]].output;
    Outcomes outcomes(prediction, rows.positions, rows.table.mass, rows.of_output(*fit_, output));
    const Interval interval(*fit_, output, open_, options_->trust_constants);
    const double deviation = std::hypot(prediction.deviation, fit_->noise[output]);
    for (const Index place : own) {
      poll();
      answers[place] =
          interval.answer(goals[place], outcomes, prediction, deviation, weighed(output));
    }
  }

  void answer_together(const std::vector<Goal>& goals,
                       const std::map<Index, std::vector<Index>>& by_output,
                       std::vector<Answer>& answers) const {
    // The work for each output grows with the rows and the draws, so a long series gets fewer.
    const bool is_long = length(by_output) > 500;
    const DrawnRows rows =
        drawn_rows(remoteness(), is_long ? 256 : 4'096, {is_long ? 24 : DrawOptions{}.pairs});
    answer_each(rows, goals, by_output, answers);
  }

  void answer_each(const DrawnRows& rows, const std::vector<Goal>& goals,
                   const std::map<Index, std::vector<Index>>& by_output,
                   std::vector<Answer>& answers) const {
    const std::vector<std::pair<Index, std::vector<Index>>> list(by_output.begin(),
                                                                 by_output.end());
    for_each_output("answering", length(list), [&](Index i) {
      answer_from(rows, predicted(list[i].first, goals, list[i].second), goals, list[i].second,
                  answers);
    });
  }

  void answer_means(const std::vector<Goal>& goals,
                    const std::map<Index, std::vector<Index>>& by_output,
                    std::vector<Answer>& answers) const {
    // Declared noise averages out in the long run, however few rows the table has.
    const DrawnRows rows =
        drawn_rows(remoteness(), sample_size({}), {DrawOptions{}.pairs, 0, fit_->runs->noise == 0});
    if (block_->alone()) {
      answer_each(rows, goals, by_output, answers);
    } else {
      answer_series_means(rows, goals, by_output, answers);
    }
  }

  /// A series' means are linear in its components' means, which are all that each output needs.
  void answer_series_means(const DrawnRows& rows, const std::vector<Goal>& goals,
                           const std::map<Index, std::vector<Index>>& by_output,
                           std::vector<Answer>& answers) const {
    const Index draws = rows.draws.rows() / rows.table.size();
    Matrix means(draws, parts_.cols());
    Matrix centred(parts_.rows(), parts_.cols());
    for (Index c = 0; c < parts_.cols(); ++c) {
      Vector values = parts_.col(c);
      Matrix drawn = rows.draws.col(c).reshaped(rows.table.size(), draws);
      pin_runs(*fit_->runs, block_->components.scores.col(c), *table_, values);
      pin_runs(*fit_->runs, block_->components.scores.col(c), rows.table, drawn);
      const Prediction part(values, table_->mass, false);
      means.col(c) = Outcomes(part, rows.positions, rows.table.mass, drawn).of({});
      centred.col(c) = table_->mass.array().sqrt() * (values.array() - part.mean);
    }
    const Matrix covariance = centred.transpose() * centred;
    const Vector leftover = rows.noise.transpose() * rows.table.mass;
    const Vector one = Vector::Ones(1);
    const Labels first = Labels::Zero(1);
    const std::vector<std::pair<Index, std::vector<Index>>> list(by_output.begin(),
                                                                 by_output.end());
    parallel_for(length(list), [&](Index i) {
      const auto& [output, own] = list[i];
      const Index j = output - block_->first;
      const Vector values =
          output_from(*fit_, output, means) + (block_->components.residual[j] * leftover);
      const Prediction whole(values.head(1), one, false);
      Outcomes outcomes(whole, first, one, values.transpose());
      const Vector loadings = block_->components.loadings.col(j);
      const Vector direction = loadings.stableNormalized();
      const double deviation =
          loadings.stableNorm() * std::sqrt(direction.dot(covariance * direction));
      const Interval interval(*fit_, output, open_, options_->trust_constants);
      for (const Index place : own)
        answers[place] = interval.answer(goals[place], outcomes, whole, deviation, weighed(output));
    });
  }

  const Fit* fit_;
  const Block* block_;
  const Table* table_;
  const AnswerOptions* options_;
  OpenRows open_;
  Matrix parts_;
  Vector surplus_;
  Matrix deviations_;
};

/// A fit of each goal's own column: its output, less any that it subtracts. Fitting a difference
/// directly lets the errors that two designs share cancel. The goals are changed to match.
// NOLINTNEXTLINE(misc-no-recursion)
inline Fit fit_own_columns(const Fit& fit, std::vector<Goal>& goals, bool each_alone) {
  std::shared_ptr<const Fit> cheap;
  if (std::vector<Goal> copy = goals; fit.cheap)
    cheap = std::make_shared<const Fit>(fit_own_columns(*fit.cheap, copy, true));
  std::map<std::pair<Index, Index>, Index> columns;
  for (const Goal& goal : goals)
    columns.try_emplace({goal.output, goal.subtracted}, length(columns));
  Matrix y(fit.outputs.rows(), length(columns));
  std::vector<Limits> limits(columns.size());
  for (const auto& [pair, column] : columns) {
    const auto [a, b] = pair;
    y.col(column) = fit.outputs.col(a);
    limits[column] = fit.limits[a];
    if (b < 0) continue;
    y.col(column) -= fit.outputs.col(b);
    limits[column] = {fit.limits[a].low - fit.limits[b].high,
                      fit.limits[a].high - fit.limits[b].low};
  }
  for (Goal& goal : goals)
    goal = {goal.kind, goal.level, columns.at({goal.output, goal.subtracted})};
  return fit_outputs(fit.runs, std::move(y), std::move(limits),
                     std::vector<Index>(each_alone ? columns.size() : 0, 1), cheap);
}

inline void answer_on(const Fit& fit, const Table& table, const std::vector<Goal>& goals,
                      const AnswerOptions& options, std::vector<Answer>& answers) {
  std::vector<Index> outputs;
  outputs.reserve(goals.size());
  for (const Goal& goal : goals) outputs.push_back(goal.output);
  answers.resize(goals.size());
  for_each_block("answering", fit, outputs,
                 [&](const Block& block, const std::vector<Index>& places) {
                   BlockAnswers(fit, block, table, options).answer(goals, places, answers);
                 });
}

inline Table table_for(const Fit& fit, const Samples& samples, bool other_samples) {
  return table_of(*fit.runs, samples,
                  measure_for(samples, other_samples ? 0 : fit.runs->rule.fingerprint));
}

}  // namespace detail

/// Each goal's value over all the rows of the samples, with its 95% interval. Throws InputError for
/// a goal that names no output or has an impossible level.
inline std::vector<Answer> answers(const Fit& fit, const Samples& samples,
                                   const std::vector<Goal>& goals,
                                   const AnswerOptions& options = {}) {
  using namespace detail;
  for (const Goal& goal : goals) check_goal(goal, fit.outputs);
  const ProgressScope scope(options.progress);
  const Table table = table_for(fit, samples, options.other_samples);
  std::vector<Answer> result(goals.size());
  for (const bool differences : {false, true}) {
    std::vector<Goal> own;
    std::vector<Index> places;
    for (Index g = 0; g < length(goals); ++g) {
      if ((goals[g].subtracted >= 0) != differences) continue;
      own.push_back(goals[g]);
      places.push_back(g);
    }
    if (own.empty()) continue;
    std::vector<Answer> found;
    std::optional<Fit> derived;
    if (differences) derived = fit_own_columns(fit, own, false);
    answer_on(derived ? *derived : fit, table, own, options, found);
    for (Index i = 0; i < length(places); ++i) result[places[i]] = found[i];
  }
  return result;
}

/// The same for one goal.
inline Answer answer(const Fit& fit, const Samples& samples, const Goal& goal,
                     const AnswerOptions& options = {}) {
  return answers(fit, samples, {goal}, options)[0];
}

/// A 95% interval of one output at each of some points (down), with its low end first (across). It
/// allows for the simulator's noise. The points' strata are needed if the samples have any.
inline Matrix predict_range(const Fit& fit, const View& points, Index output,
                            const Labels& strata = {}, const Progress& progress = {}) {
  using namespace detail;
  constexpr Index at_once = 2'048;  // Keeps the draws within a few megabytes for each component.
  const ProgressScope scope(progress);
  const Table all = table_of_points(*fit.runs, points, strata);
  const Block& block = fit.blocks[fit.block_of(chosen_outputs(fit, {output})[0])];
  const Limits& limits = fit.limits[output];
  const double residual = 2 * block.components.residual[output - block.first];
  Matrix ends(points.rows(), 2);
  for (Index first = 0; first < all.size(); first += at_once) {
    report("running the surrogate", first, all.size());
    const Index count = std::min(at_once, all.size() - first);
    const Table table =
        all.take(first_labels(count).array() + static_cast<Label>(first), Vector::Ones(count));
    const Vector values = output_from(fit, output, forecast_draws(*fit.runs, block, table, {}));
    const Matrix draws = values.reshaped(count, values.size() / count);
    for (Index i = 0; i < count; ++i) {
      const auto informed = [&](const Emulator& part) {
        return part[table.stratum(static_cast<Label>(i))].informed;
      };
      const Answer found = middle_of(draws.row(i));
      const double more = std::all_of(block.parts.begin(), block.parts.end(), informed)
                              ? residual
                              : std::numeric_limits<double>::infinity();
      ends.row(table.rows[i]) << std::max(found.low - more, limits.low),
          std::min(found.high + more, limits.high);
    }
  }
  return ends;
}

}  // namespace collocus
