// The error that comes from having a finite table, which no number of runs can lower.
#pragma once

#include <algorithm>
#include <collocus/estimate/forecast.hpp>
#include <collocus/estimate/long_run.hpp>
#include <collocus/estimate/outcomes.hpp>
#include <limits>
#include <vector>

namespace collocus {
namespace detail {

/// The standard error of the mean of `values`, which are at the table's distinct rows, over the
/// samples in their own order.
inline double error_over_rows(const Vector& values, const Samples& samples,
                              const EmpiricalMeasure& measure, const Table& table, Index blocks) {
  return series_error(samples.values.rows(), blocks, [&](Index i) {
    return values[table.starts[stratum_of(samples.strata, i)] + measure.member[i]];
  });
}

/// Adds what the surrogate misses to the `error` of its prediction. Nothing shows how long those
/// misses persist, so their memory is taken as the geometric mean of none and the prediction's.
inline double with_misses(double error, double deviation, double miss, Index rows) {
  const double independent = 1 / std::sqrt(real(rows));
  const double memory = deviation > 0 ? std::max(error / (deviation * independent), 1.0) : 1;
  return std::hypot(error, miss * independent * std::sqrt(memory));
}

}  // namespace detail

struct TableErrorOptions {
  std::vector<Index> outputs{};  ///< If empty, all of them.
  Vector orders{};  ///< If given, each of those has the order of a power mean, which is then meant.
  /// If 2 or more, the rows are this many equal and independent parts, such as scrambles of
  /// quasi-random points, and are not a time series.
  Index blocks = 0;
  bool other_samples = false;  ///< See AnswerOptions.
};

/// For each output, the standard error of the table's mean as an estimate of the long-run mean,
/// taking the rows as successive in time. NaN (unknown) for weighted rows, or a single row.
inline Vector table_error(const Fit& fit, const Samples& samples, const Progress& progress = {},
                          const TableErrorOptions& options = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  const std::vector<Index> outputs = chosen_outputs(fit, options.outputs);
  const Vector& orders = options.orders;
  require(options.blocks == 0 || options.blocks > 1, "blocks: must be 0, or 2 or more, got ",
          options.blocks);
  require(orders.size() == 0 || orders.size() == length(outputs),
          "orders: expected one for each of ", outputs.size(), " outputs");
  const EmpiricalMeasure measure =
      measure_for(samples, options.other_samples ? 0 : fit.runs->rule.fingerprint);
  const Table table = table_of(*fit.runs, samples, measure);
  const Index n = samples.values.rows();
  Vector errors = Vector::Constant(length(outputs), std::numeric_limits<double>::quiet_NaN());
  if (!samples.weights.empty() || n < 2) return errors;
  for_each_block(
      "running the surrogate", fit, outputs,
      [&](const Block& block, const std::vector<Index>& places) {
        const Matrix parts = forecast(*fit.runs, block, table);
        Vector own(parts.cols());
        Vector deviations(parts.cols());
        for (Index c = 0; c < parts.cols(); ++c) {
          Vector values = parts.col(c);
          pin_runs(*fit.runs, block.components.scores.col(c), table, values);
          const Prediction part(values, table.mass, false);
          deviations[c] = part.deviation;
          const double m = block.alone() && orders.size() > 0 ? orders[places[0]] : 1;
          if (m != 1) {  // By the delta method, from the mean of the powers.
            const Vector powers = part.powers(values, m);
            const double slope = (std::abs(part.mean) + part.unit) *
                                 std::pow(table.mass.dot(powers), (1 / m) - 1) / m;
            values = slope * powers;
            deviations[c] = Prediction(values, table.mass, false).deviation;
          }
          own[c] = error_over_rows(values, samples, measure, table, options.blocks);
        }
        // A series' components are taken as independent, and its power means as its means.
        for (const Index place : places) {
          const Index output = outputs[place];
          const auto combined = [&](const Vector& x) {
            return x.cwiseProduct(block.components.loadings.col(output - block.first)).stableNorm();
          };
          const bool all_run = length(table.run) == table.size() && fit.runs->noise == 0;
          errors[place] = fit.varies(output) ? with_misses(combined(own), combined(deviations),
                                                           all_run ? 0 : fit.miss[output], n)
                                             : 0;
        }
      });
  return errors;
}

}  // namespace collocus
