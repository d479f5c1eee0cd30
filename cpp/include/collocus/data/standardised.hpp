// A population in standard coordinates, with its whitening and a way to draw telling rows.
#pragma once

#include <collocus/core/dense.hpp>
#include <collocus/data/embedding.hpp>
#include <collocus/data/moments.hpp>
#include <collocus/data/subsample.hpp>

namespace collocus::detail {

class Standardised {
 public:
  explicit Standardised(const Population& population)
      : population_(&population), embedding_(Embedding::by_deviation(population)) {
    const Index d = embedding_.dimensions();
    const Moments moments = embedding_.sum_over(
        population, Moments(d), [&](Moments& sum, const Cloud<double>& block, Index begin) {
          const Vector root = population.mass.segment(begin, block.rows()).cwiseSqrt();
          sum.add(block, 0, block.rows(), root.data(), Vector::Zero(d));
        });
    mean_ = moments.first.transpose() / moments.mass;
    if (d > 0) whiten(moments.scatter());
    Vector leverage(population.size());
    embedding_.for_blocks(population, [&](const Cloud<double>& block, Index begin) {
      leverage.segment(begin, block.rows()) = whitened(block).rowwise().squaredNorm();
    });
    leverage = leverage.cwiseAbs2();  // Each row's part in the fourth moments.
    size_ = favour_tails(population.mass, leverage);
    if (rank() > 0) size_ += favour_tails(population.mass, isolation());
  }

  [[nodiscard]] const Population& population() const { return *population_; }
  [[nodiscard]] const Embedding& embedding() const { return embedding_; }

  /// The number of linearly independent coordinates.
  [[nodiscard]] Index rank() const { return whitening_.cols(); }

  /// The standard deviations along the principal axes, largest first.
  [[nodiscard]] const Vector& deviations() const { return deviations_; }

  /// Coordinates in which the population has mean 0 and covariance I.
  [[nodiscard]] Matrix whitened(const Cloud<double>& cloud) const {
    if (rank() == 0) return Matrix::Zero(cloud.rows(), 0);
    return product(cloud.points().rowwise() - mean_, whitening_);
  }

  /// From 1 and the whitened coordinates (across) to 1 and the standard ones (down).
  [[nodiscard]] Matrix affine_map() const {
    Matrix map = Matrix::Zero(1 + embedding_.dimensions(), 1 + rank());
    map(0, 0) = 1;
    if (rank() > 0) map.rightCols(rank()) << -mean_ * whitening_, whitening_;
    return map;
  }

  /// Distinct rows, favouring high leverage: tails, and rare values of discrete columns. With one
  /// seed, smaller draws lie almost wholly within larger ones.
  [[nodiscard]] Subsample draw(Index count, std::uint64_t seed) const {
    return draw_subsample(population_->mass, size_, count, Random(seed));
  }

  [[nodiscard]] Cloud<double> coordinates(const Labels& members) const {
    return embedding_.map(population_->values, population_->rows(members).eval());
  }

 private:
  /// Distances to the nearest of a few rows, to the fourth power. They find the edges of curved
  /// data, which leverage misses.
  [[nodiscard]] Vector isolation() const {
    const Centres<double> anchors = coordinates(draw(64, 0).members).points();
    Vector result(population_->size());
    embedding_.for_blocks(*population_, [&](const Cloud<double>& block, Index begin) {
      const NearestBlock<double> nearest(block, 0, block.rows(), anchors);
      for (Index i = 0; i < block.rows(); ++i)
        result[begin + i] = nearest.distance[i] * nearest.distance[i];
    });
    return result;
  }

  void whiten(const Matrix& covariance) {
    constexpr double rounding = 1e-14;  // Of the covariance, whose trace is 1.
    const auto solver = eigensystem(covariance);
    const Index rank = (solver.eigenvalues().array() > rounding).count();
    deviations_ = solver.eigenvalues().tail(rank).reverse().cwiseSqrt();
    whitening_ = solver.eigenvectors().rightCols(rank).rowwise().reverse() *
                 deviations_.cwiseInverse().asDiagonal();
  }

  const Population* population_;
  Embedding embedding_;
  RowVector mean_;
  Vector deviations_;
  Matrix whitening_;
  Vector size_;
};

}  // namespace collocus::detail
