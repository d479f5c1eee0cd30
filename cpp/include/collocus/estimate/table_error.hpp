// The error that comes from having a finite table, which no number of runs can lower.
#pragma once

#include <algorithm>
#include <collocus/core/autocorrelation.hpp>
#include <collocus/estimate/estimate.hpp>
#include <limits>
#include <map>
#include <vector>

namespace collocus {
namespace detail {

/// The standard error of the mean of a series whose successive values may be correlated.
inline double series_error(const Vector& series) {
  const Index n = series.size();
  const Vector centred = series.array() - series.mean();
  const double size = centred.stableNorm();
  if (size == 0) return 0;
  const Vector x = centred / size;
  // The weak, long correlation of environmental records is mostly the seasons. They repeat, so they
  // add no error to a table of whole years, and the sum stops short of them.
  constexpr double weak = 0.1;
  const double time = autocorrelation_time(n, [&](Index t) {
    const double rho = x.head(n - t).dot(x.tail(n - t));
    return rho < weak ? 0 : rho;
  });
  return size * std::sqrt(std::max(time, 1.0) / real(n * (n - 1)));
}

/// The mean of a surrogate's basis over each of `batches` runs of successive rows, counting only
/// the rows of stratum s.
inline Matrix batch_means(const Surrogate& surrogate, Label covariance, const Samples& samples,
                          Index s, Index batches) {
  const Index n = samples.values.rows();
  Matrix means = Matrix::Zero(batches, surrogate.coefficients.rows());
  parallel_for(batches, [&](Index b) {
    const Index end = n * (b + 1) / batches;
    const Index begin = n * b / batches;
    std::vector<Label> rows;
    for (Index i = begin; i < end; ++i) {
      if (stratum_of(samples.strata, i) == s) rows.push_back(static_cast<Label>(i));
      if (length(rows) < block_rows && i + 1 < end) continue;
      const Cloud<double> points =
          surrogate.embedding.map(samples.values, rows.data(), length(rows));
      means.row(b) += surrogate.basis(covariance, points).colwise().sum() / real(end - begin);
      rows.clear();
    }
  });
  return means;
}

}  // namespace detail

/// For each output, the standard error of the table's mean as an estimate of the long-run mean,
/// taking the rows as successive in time. NaN (unknown) for weighted rows, or a single row.
inline Vector table_error(const Estimate& estimate, const Samples& samples,
                          const Progress& progress = {}) {
  using namespace detail;
  constexpr Index outputs_per_step = 4'096;
  const ProgressScope scope(progress);
  const Census census = census_for(samples, estimate.fingerprint);
  const Index outputs = estimate.mean.size();
  const Index batches = std::min<Index>(samples.values.rows(), 1'024);
  Vector error = Vector::Constant(outputs, std::numeric_limits<double>::quiet_NaN());
  if (!samples.weights.empty() || batches < 2) return error;
  std::map<std::pair<Index, Label>, Matrix> means;
  for (Index first = 0; first < outputs; first += outputs_per_step) {
    report("running the surrogate", first, outputs);
    Matrix series = Matrix::Zero(batches, std::min(outputs_per_step, outputs - first));
    for (Index s = 0; s < length(census.strata); ++s) {
      if (census.strata[s].size() == 0) continue;
      const Surrogate& surrogate = estimate.strata[s].surrogate;
      series += surrogate.combine(batches, first, series.cols(), [&](Label c) {
        Matrix& known = means[{s, c}];
        if (known.size() == 0) known = batch_means(surrogate, c, samples, s, batches);
        return known;
      });
    }
    parallel_for(series.cols(), [&](Index j) { error[first + j] = series_error(series.col(j)); });
  }
  return (estimate.deviation.array() > 0).select(error, 0.0);
}

}  // namespace collocus
