// How well a rule stands for its samples, known before any run is paid for.
#pragma once

#include <collocus/data/embedding.hpp>
#include <collocus/data/strata.hpp>

namespace collocus {

/// Each figure is the worst over the inputs. An angle counts as its sine and cosine.
struct Preview {
  double mean = 0;           ///< The error of a mean, in standard deviations.
  double covariance = 0;     ///< The error of a covariance, over the two standard deviations.
  double fourth_moment = 0;  ///< The relative error of a fourth central moment.
  double beyond = 0;         ///< The share of the rows that lie outside the nodes' range.
};

inline Preview preview(const Samples& samples, const Rule& rule, const Progress& progress = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  nodes_by_stratum(rule, samples, measure_for(samples, rule.fingerprint));
  const Population population = pooled_population(samples);
  const Embedding embedding = Embedding::by_range(population);
  const Index d = embedding.dimensions();
  if (d == 0) return {};
  const Matrix nodes = embedding.map(rule.nodes).points();
  const RowVector low = nodes.colwise().minCoeff();
  const RowVector high = nodes.colwise().maxCoeff();
  // The coordinates have mean zero. Columns: the covariance, the fourth moments, the mass beyond.
  const Matrix sums = embedding.sum_over(
      population, Matrix::Zero(d, d + 2).eval(),
      [&](Matrix& sum, const Cloud<double>& block, Index begin) {
        const auto mass = population.mass.segment(begin, block.rows());
        sum.leftCols(d) += block.points().transpose() * mass.asDiagonal() * block.points();
        for (Index j = 0; j < d; ++j) {
          const auto x = block.points().col(j).array();
          sum(j, d) += (x.square().square() * mass.array()).sum();
          sum(j, d + 1) += (x < low[j] || x > high[j]).select(mass.array(), 0.0).sum();
        }
      });
  const Vector scale = sums.diagonal().cwiseMax(1e-24).cwiseSqrt().cwiseInverse();
  const Matrix covariance = nodes.transpose() * rule.weights.asDiagonal() * nodes;
  const Vector fourth = nodes.array().square().square().matrix().transpose() * rule.weights;
  return {(scale.asDiagonal() * (nodes.transpose() * rule.weights)).cwiseAbs().maxCoeff(),
          (scale.asDiagonal() * (covariance - sums.leftCols(d)) * scale.asDiagonal())
              .cwiseAbs()
              .maxCoeff(),
          ((fourth - sums.col(d)).array().abs() / sums.col(d).array().max(1e-48)).maxCoeff(),
          sums.col(d + 1).maxCoeff()};
}

}  // namespace collocus
