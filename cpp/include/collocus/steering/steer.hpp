// The next runs, chosen from what the runs so far have shown.
#pragma once

#include <algorithm>
#include <collocus/estimate/answers.hpp>
#include <collocus/quadrature/refine.hpp>
#include <collocus/steering/aim.hpp>
#include <collocus/steering/exploring.hpp>
#include <utility>
#include <vector>

namespace collocus {

struct SteerOptions {
  Index extra = 0;  ///< The number of runs to add.
  /// What the runs are for. If empty, the mean and the whole distribution of every output.
  std::vector<Goal> goals{};
  bool other_samples = false;  ///< See AnswerOptions.
  Progress progress{};
};

namespace detail {

/// The goals that get runs of their own: those of the few outputs that are predicted worst. Each
/// holds a covariance matrix, and the runs that they ask for serve similar outputs too.
inline std::vector<Goal> leading_goals(const Fit& fit, std::vector<Goal> goals) {
  constexpr Index most = 6;
  for (const Goal& goal : goals) check_goal(goal, fit.outputs);
  if (goals.empty()) {
    for (Index j = 0; j < fit.outputs.cols(); ++j) goals.push_back(goals::mean(j));
  }
  const auto is_idle = [&](const Goal& goal) {
    return goal.subtracted < 0 && !fit.varies(goal.output);
  };
  goals.erase(std::remove_if(goals.begin(), goals.end(), is_idle), goals.end());
  if (length(goals) <= most) return goals;
  // Neighbours in a series are alike, so the worst is taken from each of some stretches of the
  // list.
  std::vector<Goal> chosen;
  for (Index part = 0; part < most; ++part) {
    const auto poorer = [&](const Goal& a, const Goal& b) {
      return fit.quality[a.output] < fit.quality[b.output];
    };
    chosen.push_back(*std::min_element(goals.begin() + (length(goals) * part / most),
                                       goals.begin() + (length(goals) * (part + 1) / most),
                                       poorer));
  }
  return chosen;
}

/// Chooses one batch of rows.
class Steering {
 public:
  /// Each goal's output is fitted alone.
  Steering(const Fit& fit, const Samples& samples, const Table& table, std::vector<Goal> goals,
           Index count)
      : fit_(&fit),
        table_(&table),
        goals_(std::move(goals)),
        count_(count),
        geometry_(*fit.runs, samples, table),
        explorer_(*fit.runs, table, geometry_, count) {}

  /// The table positions of the new runs, which are fewer than asked for only if no row is left.
  [[nodiscard]] std::vector<Label> choose() {
    // One run in five explores. The count goes on from the earlier runs, so small batches do too.
    constexpr Index one_in = 5;
    const Index k = fit_->runs->size();
    const bool has_tail = std::any_of(goals_.begin(), goals_.end(),
                                      [](const Goal& goal) { return !goal.is_moment(); });
    while (length(chosen_) < count_ && explorer_.any_starved()) explore(false);
    // For a tail, two of every three such runs go to the edges of the inputs, where tails tend to
    // lie.
    for (Index turn = k + length(chosen_); turn < k + count_; ++turn) {
      if ((turn + 1) % one_in == 0) explore(has_tail && (turn / one_in) % 3 != 1);
    }
    if (!goals_.empty() && length(chosen_) < count_) exploit();
    // Where the surrogate expects nothing of any run, they all explore.
    for (Index turn = length(chosen_); turn < count_; ++turn) explore(turn % 3 == 0);
    return chosen_;
  }

 private:
  void add(Label position) {
    chosen_.push_back(position);
    explorer_.take(position, table_->stratum(position),
                   geometry_.at(Labels::Constant(1, position)).points(), fit_->runs->noise > 0);
  }

  void explore(bool outward) {
    if (const Label position = explorer_.next(outward); position >= 0) add(position);
  }

  /// Draws the rows that the goals hang on, and some of them as candidates.
  void exploit() {
    const Table& table = *table_;
    std::vector<Prediction> predictions;
    Array relevance = Array::Zero(table.size());
    std::vector<Label> forced = chosen_;
    for (const Goal& goal : goals_) {
      const Block& block = fit_->blocks[fit_->block_of(goal.output)];
      Matrix values = forecast(*fit_->runs, block, table);
      const Array deviations =
          forecast_deviations(*fit_->runs, block, table, values).array() * geometry_.open();
      pin_runs(*fit_->runs, fit_->outputs.col(goal.output), table, values);
      predictions.emplace_back(values, table.mass, goal.kind == Goal::Kind::quantile);
      relevance += predictions.back().relevance(goal, deviations);
      if (goal.is_extreme()) add_extreme_rows(goal, values.col(0), forced);
    }
    constexpr Index least_candidates = 384;  // Twice as many choose no better on the tuning models.
    Vector size = (table.mass.array() * relevance).max(1e-300);
    const double certain = 1e6 * size.sum();
    size(forced).setConstant(certain);
    const Index wanted = std::max<Index>(least_candidates, 4 * count_) + length(forced);
    const Subsample drawn = draw_subsample(table.mass, size, std::max<Index>(2'048, 2 * wanted),
                                           Random(fit_->runs->size()));
    const Table rows = table.take(drawn.members, drawn.mass * drawn.total);
    const Array safe = geometry_.safe(drawn.members);
    // The rows were drawn by their relevance, so each now stands for a like share of it.
    const Array own = size(drawn.members);
    const Array stood_for = (rows.mass.array() * relevance(drawn.members) * safe).max(1e-300);
    const Vector shares = (own >= certain).select(certain, stood_for);
    const Labels candidates =
        draw_subsample(shares, shares, wanted, Random(fit_->runs->size(), 1)).members;
    std::vector<Aim> aims;
    aims.reserve(goals_.size());
    for (Index g = 0; g < length(goals_); ++g) {
      report("steering", g, goals_.size());
      aims.emplace_back(*fit_, goals_[g], predictions[g], rows, drawn.members, candidates);
    }
    pick(aims, drawn.members(candidates), safe(candidates));
  }

  /// The open rows with the most extreme predictions, which must be among the candidates.
  void add_extreme_rows(const Goal& goal, const Vector& values, std::vector<Label>& rows) const {
    Array score = (geometry_.open() > 0)
                      .select(values.array() * (goal.kind == Goal::Kind::maximum ? 1 : -1),
                              -2 * largest_value);
    for (Index turn = 0; turn < std::min<Index>(count_, 16); ++turn) {
      Index best = 0;
      score.maxCoeff(&best);
      score[best] = -2 * largest_value;
      rows.push_back(static_cast<Label>(best));
    }
  }

  /// The goals take turns, and every goal learns from each run.
  void pick(std::vector<Aim>& aims, const Labels& positions, Array open) {
    const auto take = [&](Index c) {
      for (Aim& aim : aims) aim.take(c);
      if (fit_->runs->noise == 0) open[c] = 0;
    };
    for (const Label position : chosen_) {
      const Index c =
          std::lower_bound(positions.begin(), positions.end(), position) - positions.begin();
      if (c < positions.size() && positions[c] == position) take(c);
    }
    Index idle = 0;  // Goals in a row that had no use for a run.
    for (Index turn = fit_->runs->size(); length(chosen_) < count_ && idle < length(aims); ++turn) {
      report("steering", chosen_.size(), count_);
      const Array gains = aims[turn % length(aims)].gains();
      Index c = 0;
      idle = (open > 0 && gains > 0).select(gains, 0.0).maxCoeff(&c) > 0 ? 0 : idle + 1;
      if (idle > 0) continue;
      take(c);
      add(positions[c]);
    }
  }

  const Fit* fit_;
  const Table* table_;
  std::vector<Goal> goals_;
  Index count_;
  Geometry geometry_;
  Explorer explorer_;
  std::vector<Label> chosen_;
};

}  // namespace detail

/// The fit's nodes in their order, then the `options.extra` rows that most narrow the goals'
/// intervals, or as many as are left. All are weighed afresh as in the kernel rule, and a node's
/// weight may be zero. With declared noise, a row may be chosen again, to be run with another seed.
inline Rule refine(const Fit& fit, const Samples& samples, const SteerOptions& options) {
  using namespace detail;
  const ProgressScope scope(options.progress);
  require(options.extra >= 0, "extra: must be 0 or more, got ", options.extra);
  const Table table = table_for(fit, samples, options.other_samples);
  const Runs& runs = *fit.runs;
  const Index count =
      runs.noise > 0 ? options.extra : std::min(options.extra, table.size() - length(table.run));
  require(count <= (max_kernel_nodes * table.strata()) - runs.size(), "extra: ", runs.size(),
          " nodes and ", count, " more are above the kernel rule's limit of ", max_kernel_nodes);
  std::vector<Goal> goals = leading_goals(fit, options.goals);
  const auto is_own = [&](const Goal& goal) {
    return goal.subtracted < 0 && fit.blocks[fit.block_of(goal.output)].alone();
  };
  std::optional<Fit> derived;
  if (!std::all_of(goals.begin(), goals.end(), is_own)) derived = fit_own_columns(fit, goals, true);
  const std::vector<Label> chosen =
      count > 0 ? Steering(derived ? *derived : fit, samples, table, goals, count).choose()
                : std::vector<Label>{};
  const Labels rows = table.rows(chosen);
  return with_runs(samples, runs.rule, samples.values.take(rows),
                   samples.strata.size() > 0 ? Labels(samples.strata(rows)) : Labels(),
                   {{}, runs.noise});
}

}  // namespace collocus
