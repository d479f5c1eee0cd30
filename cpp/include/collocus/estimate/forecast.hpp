// A fit's surrogates, run over the rows of a table.
#pragma once

#include <algorithm>
#include <collocus/core/order.hpp>
#include <collocus/data/table.hpp>
#include <collocus/estimate/fit.hpp>
#include <collocus/surrogate/posterior.hpp>
#include <limits>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

namespace collocus {
namespace detail {

/// Each category in a stratum's rows must be one that its surrogates were fitted for.
inline void check_categories(const Runs& runs, const Table& table) {
  for (Index s = 0; s < table.strata(); ++s) {
    for (const Axis& axis : runs.strata[s].design.scales.embedding().axes()) {
      for (Index at = table.starts[s]; at < table.starts[s + 1] && axis.is_categorical(); ++at) {
        if (axis.level_of(table.values(table.rows[at], axis.column)) < axis.width()) continue;
        throw InputError(text("row ", table.rows[at], ", column ", axis.column,
                              " has a category that no run has seen"),
                         axis.column);
      }
    }
  }
}

/// The distinct rows of some samples, which need not be those that the runs were chosen from.
inline Table table_of(const Runs& runs, const Samples& samples, const EmpiricalMeasure& measure) {
  require(samples.values.cols() == runs.rule.nodes.cols(), "samples: expected ",
          runs.rule.nodes.cols(), " columns, got ", samples.values.cols());
  require((samples.strata.size() > 0) == (runs.rule.strata.size() > 0),
          "strata: these samples need them if and only if the runs have them");
  for (Index s = 0; s < length(measure.strata); ++s) {
    require(s < length(runs.strata) &&
                (measure.strata[s].size() == 0 || runs.strata[s].fitted.size() > 0),
            "strata: stratum ", s, " has rows but no runs");
  }
  Table table = distinct_rows(samples, measure);
  check_categories(runs, table);
  // Of several runs at one row, the last stands.
  std::map<Label, Label> run;
  const Labels positions = find_points(table, runs.rule.nodes, runs.rule.strata);
  for (Label node = 0; node < positions.size(); ++node) {
    if (positions[node] >= 0) run[positions[node]] = node;
  }
  table.run.assign(run.begin(), run.end());
  return table;
}

/// Runs task(stratum, coordinates, first position) over blocks of the table's rows.
template <class Task>
void for_row_blocks(const Runs& runs, const Table& table, const Task& task) {
  for (Index s = 0; s < table.strata(); ++s) {
    const Index start = table.starts[s];
    parallel_blocks(table.starts[s + 1] - start, block_rows, [&](Index begin, Index size) {
      task(s, runs.strata[s].design.scales(table.values, &table.rows[start + begin], size),
           start + begin);
    });
  }
}

/// The prediction of each of a block's components (across) at each row (down).
inline Matrix forecast(const Runs& runs, const Block& block, const Table& table) {
  Matrix values(table.size(), length(block.parts));
  for_row_blocks(runs, table, [&](Index s, const Coordinates& points, Index first) {
    for (Index c = 0; c < values.cols(); ++c) {
      values.col(c).segment(first, points.size()) = block.parts[c][s].predict(points);
    }
  });
  return values;
}

/// Roughly the standard deviations about those predictions.
inline Matrix forecast_deviations(const Runs& runs, const Block& block, const Table& table,
                                  const Matrix& values) {
  Matrix deviations(values.rows(), values.cols());
  for_row_blocks(runs, table, [&](Index s, const Coordinates& points, Index first) {
    for (Index c = 0; c < values.cols(); ++c) {
      deviations.col(c).segment(first, points.size()) =
          block.parts[c][s].deviation(points, values.col(c).segment(first, points.size()));
    }
  });
  return deviations;
}

/// For each component (across), its draws at the rows, one draw after another (down).
inline Matrix forecast_draws(const Runs& runs, const Block& block, const Table& table,
                             DrawOptions options) {
  Matrix draws(table.size() * 2 * options.pairs, length(block.parts));
  for (Index s = 0; s < table.strata(); ++s) {
    const Index start = table.starts[s];
    const Index size = table.starts[s + 1] - start;
    if (size == 0) continue;
    const Coordinates points = runs.strata[s].design.scales(table.values, &table.rows[start], size);
    options.beyond = runs.strata[s].design.scales.beyond(points);
    for (Index c = 0; c < draws.cols(); ++c) {
      ++options.stream;
      Eigen::Map<Matrix>(draws.col(c).data(), table.size(), 2 * options.pairs)
          .middleRows(start, size) =
          draw(block.parts[c][s], points, table.mass.segment(start, size), options);
    }
  }
  return draws;
}

/// One output's values, from those of its block's components.
inline Vector output_from(const Fit& fit, Index output, const Matrix& parts) {
  const Block& block = fit.blocks[fit.block_of(output)];
  const Index j = output - block.first;
  return ((parts * block.components.loadings.col(j)).array() + block.components.centre[j])
      .max(fit.limits[output].low)
      .min(fit.limits[output].high);
}

/// Puts the exact output at the rows that were run, unless a run is only one seed's.
inline void pin_runs(const Runs& runs, const Vector& y, const Table& table, Panel values) {
  if (runs.noise > 0) return;
  for (const auto& [position, node] : table.run) values.row(position).setConstant(y[node]);
}

/// Points of no mass as a table, and the order in which it holds them.
inline Table table_of_points(const Runs& runs, const View& points, const Labels& strata) {
  require(points.cols() == runs.rule.nodes.cols(), "x: expected ", runs.rule.nodes.cols(),
          " columns, got ", points.cols());
  require_usable(points, "x");
  require(strata.size() == points.rows() || (strata.size() == 0 && runs.strata.size() == 1),
          "strata: each stratum has its own surrogate, so each of the ", points.rows(),
          " points needs one; got ", strata.size());
  for (Index i = 0; i < strata.size(); ++i) {
    if (strata[i] >= 0 && strata[i] < length(runs.strata) &&
        runs.strata[strata[i]].fitted.size() > 0)
      continue;
    throw InputError(text("strata: point ", i, " is in a stratum that has no runs"));
  }
  Table table{points, strata.size() > 0 ? order_by_label(strata) : first_labels(points.rows()), {}};
  for (Label s = 0; s < length(runs.strata); ++s) {
    table.starts.push_back(strata.size() > 0 ? (strata.array() <= s).count() : points.rows());
  }
  check_categories(runs, table);
  return table;
}

/// The listed outputs, or all if none is listed.
inline std::vector<Index> chosen_outputs(const Fit& fit, std::vector<Index> outputs) {
  for (const Index output : outputs) {
    require(output >= 0 && output < fit.outputs.cols(), "there is no output ", output, " among ",
            fit.outputs.cols());
  }
  if (!outputs.empty()) return outputs;
  outputs.resize(fit.outputs.cols());
  std::iota(outputs.begin(), outputs.end(), 0);
  return outputs;
}

/// Runs task(block, positions), with the positions in `outputs` of each block's own.
template <class Task>
void for_each_block(const char* stage, const Fit& fit, const std::vector<Index>& outputs,
                    const Task& task) {
  std::map<Index, std::vector<Index>> by_block;
  for (Index i = 0; i < length(outputs); ++i) by_block[fit.block_of(outputs[i])].push_back(i);
  const std::vector<std::pair<Index, std::vector<Index>>> groups(by_block.begin(), by_block.end());
  for_each_output(stage, length(groups),
                  [&](Index g) { task(fit.blocks[groups[g].first], groups[g].second); });
}

}  // namespace detail

/// The surrogate at some points (down), for the listed outputs or else all (across). The points'
/// strata are needed if the samples have any.
inline Matrix predict(const Fit& fit, const View& points, const Labels& strata = {},
                      const Progress& progress = {}, const std::vector<Index>& listed = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  const Table table = table_of_points(*fit.runs, points, strata);
  const std::vector<Index> outputs = chosen_outputs(fit, listed);
  Matrix result(points.rows(), length(outputs));
  for_each_block("running the surrogate", fit, outputs,
                 [&](const Block& block, const std::vector<Index>& own) {
                   const Matrix parts = forecast(*fit.runs, block, table);
                   parallel_for(length(own), [&](Index i) {
                     result(table.rows, own[i]) = output_from(fit, outputs[own[i]], parts);
                   });
                 });
  return result;
}

/// Each run (down) as the other runs predict it, for the listed outputs or else all (across). NaN
/// stands for a run that is beyond the number that a surrogate is conditioned on.
inline Matrix left_out(const Fit& fit, const std::vector<Index>& listed = {}) {
  using namespace detail;
  const std::vector<Index> outputs = chosen_outputs(fit, listed);
  const double none = std::numeric_limits<double>::quiet_NaN();
  Matrix result(fit.runs->size(), length(outputs));
  for_each_block("running the surrogate", fit, outputs,
                 [&](const Block& block, const std::vector<Index>& own) {
                   const Matrix parts = at_runs(
                       *fit.runs, block, none, [](const Surrogate& part, const Vector& y) -> Array {
                         return y.array() - part.misses(y);
                       });
                   for (const Index place : own) {
                     const Index j = outputs[place] - block.first;
                     result.col(place) = (parts * block.components.loadings.col(j)).array() +
                                         block.components.centre[j];
                   }
                 });
  return result;
}

}  // namespace collocus
