// A few thousand weighted rows that stand for a population, for sums that cannot afford them all.
#pragma once

#include <Eigen/Cholesky>
#include <collocus/core/dense.hpp>
#include <collocus/rules/kernel_function.hpp>
#include <collocus/rules/spread.hpp>
#include <collocus/rules/subsample.hpp>

namespace collocus::detail {

/// A population in standard coordinates.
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

/// The share of a kernel's diagonal to add so that rounding leaves it positive definite.
inline double jitter(Index size) { return 1e-15 * (10 + (real(size) / 10)); }

/// The largest Gram matrix that is factored in one piece, which takes a fraction of a second.
inline constexpr Index most_landmarks = 2'500;

struct FittedKernel {
  RuleKernel kernel;
  double level = 1;        ///< The variance that k rows typically leave unexplained.
  bool shortened = false;  ///< The kernel is less smooth than it would be with unlimited digits.
};

/// Shortens the kernel until k rows leave enough of it unexplained to stand clear of rounding.
inline FittedKernel fit_kernel(const Standardised& data, Index k, std::uint64_t seed,
                               double nugget = 0) {
  constexpr double least_level = 1e-7;
  constexpr Index probes = 16;
  Labels members = data.draw(std::min(k, most_landmarks) + probes, seed).members;
  Random(seed, 1).shuffle(members);
  const Cloud<double> cloud = data.coordinates(members);
  const auto shortened = [&](int steps) {
    const RuleKernel kernel{RuleKernel{}.length * std::pow(1.25, -steps)};
    Matrix gram = kernel_matrix(kernel, cloud, cloud.points());
    gram.diagonal().array() += jitter(k);
    const bool factored = Eigen::LLT<Eigen::Ref<Matrix>>(gram).info() == Eigen::Success;
    const auto last = gram.diagonal().tail(std::min(probes, members.size())).array();
    return FittedKernel{kernel, factored ? std::exp(2 * last.log().mean()) : jitter(k), steps > 0};
  };
  const FittedKernel longest = shortened(0);
  if (longest.level + nugget >= least_level) return longest;
  int too_few = 0;
  for (int stride = 16; stride > 0; stride /= 2) {
    if (shortened(too_few + stride).level < least_level) too_few += stride;
  }
  return shortened(too_few + 1);
}

/// Drawn rows, plus signed masses on some landmarks that make the kernel's mean at each landmark
/// exactly that over all rows. The draw's error then remains only in what the landmarks cannot
/// interpolate, which is far finer detail than a rule with fewer nodes resolves.
struct Digest {
  Centres<double> points;
  Vector mass;

  /// It serves rules of k nodes. A larger `ridge` matches less exactly, with smaller masses.
  Digest(const RuleKernel& kernel, const Standardised& data, const Subsample& drawn, Index k,
         std::uint64_t seed, double ridge = 0)
      : points(data.coordinates(drawn.members).points()), mass(drawn.mass) {
    if (drawn.members.size() == data.population().size()) return;
    const Cloud<double> landmarks =
        data.coordinates(data.draw(std::min(100 + (2 * k), most_landmarks), seed).members);
    const Centres<double> marks = landmarks.points();
    const Vector missing = kernel_means(kernel, data.population(), data.embedding(), marks) -
                           kernel_sums(kernel, landmarks, points, mass);
    Matrix gram = kernel_matrix(kernel, landmarks, marks);
    gram.diagonal().array() += jitter(marks.rows()) + ridge;
    const Eigen::LLT<Eigen::Ref<Matrix>> factor(gram);
    if (factor.info() != Eigen::Success) return;
    points.conservativeResize(points.rows() + marks.rows(), Eigen::NoChange);
    points.bottomRows(marks.rows()) = marks;
    mass.conservativeResize(points.rows());
    mass.tail(marks.rows()) = factor.solve(missing);
  }
};

}  // namespace collocus::detail
