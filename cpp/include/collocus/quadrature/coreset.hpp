// A coreset: a few thousand weighted rows whose kernel sums stand for those over a population.
#pragma once

#include <Eigen/Cholesky>
#include <collocus/kernels/rational_quadratic.hpp>
#include <stdexcept>

namespace collocus::detail {

/// Drawn rows, plus signed masses on some landmarks that make the kernel's mean at each landmark
/// exactly that over all rows. The draw's error then remains only in what the landmarks cannot
/// interpolate, which is far finer detail than a rule with fewer nodes resolves.
struct Coreset {
  Centres<double> points;
  Vector mass;

  /// It serves rules of k nodes.
  Coreset(const RationalQuadratic& kernel, const Standardised& data, const Subsample& drawn,
          Index k, std::uint64_t seed)
      : points(data.coordinates(drawn.members).points()), mass(drawn.mass) {
    if (drawn.members.size() == data.population().size()) return;
    const Cloud<double> landmarks =
        data.coordinates(data.draw(std::min(100 + (2 * k), most_landmarks), seed).members);
    const Centres<double> marks = landmarks.points();
    const Vector missing = kernel_means(kernel, data.population(), data.embedding(), marks) -
                           kernel_sums(kernel, landmarks, points, mass);
    points.conservativeResize(points.rows() + marks.rows(), Eigen::NoChange);
    points.bottomRows(marks.rows()) = marks;
    mass.conservativeResize(points.rows());
    mass.tail(marks.rows()) = solve_gram(kernel_matrix(kernel, landmarks, marks), missing);
  }

  /// Solves gram x = right for a Gram matrix with a unit diagonal. Landmarks that nearly coincide
  /// can take it just below positive definite, so the jitter grows until it can be factored.
  static Vector solve_gram(const Matrix& gram, const Vector& right) {
    constexpr int attempts = 6;  // Up to 1e5 times the jitter; rounding cannot need more.
    for (int attempt = 0; attempt < attempts; ++attempt) {
      Matrix raised = gram;
      raised.diagonal().array() += jitter(gram.rows()) * std::pow(10.0, attempt);
      const Eigen::LLT<Eigen::Ref<Matrix>> factor(raised);
      if (factor.info() == Eigen::Success) return factor.solve(right);
    }
    throw std::runtime_error("the kernel matrix of the coreset is not positive definite");
  }
};

}  // namespace collocus::detail
