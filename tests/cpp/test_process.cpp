// The Gaussian process against the textbook formulas, worked with one whole covariance.
#include <collocus/core/random.hpp>
#include <collocus/surrogate/process.hpp>

#include "check.hpp"

using namespace collocus;
using namespace collocus::detail;

namespace {

constexpr double noise = 1e-3;
constexpr double trend_variance = 4;

Sites sites_of(const Matrix& x) {
  Sites sites{Cloud<double>(x.rows(), x.cols()), Matrix(x.rows(), 2)};
  sites.coordinates.points() = x;
  sites.trend << Vector::Ones(x.rows()), x.col(0);
  return sites;
}

GaussianProcess fitted(const Matrix& x, const Vector& y) {
  const ProcessPrior prior{Covariance(Smoothness::gaussian, Vector()),
                           Vector::Constant(x.rows(), noise), trend_variance};
  return *GaussianProcess::fit(prior, sites_of(x), y, real(x.rows() - 1));
}

/// The prior as one covariance, in which a vast variance stands for the constant's flat prior.
Matrix whole_covariance(const Matrix& a, const Matrix& b) {
  return Matrix::NullaryExpr(a.rows(), b.rows(), [&](Index i, Index j) {
    return std::pow(1 + ((a.row(i) - b.row(j)).squaredNorm() / 64), -32) + 1e6 +
           (trend_variance * a(i, 0) * b(j, 0));
  });
}

}  // namespace

TEST(the_process_gives_the_mean_and_covariance_of_the_textbook) {
  Random random(3);
  const Matrix x = Matrix::NullaryExpr(13, 3, [&] { return random.normal(); });
  const Matrix at = Matrix::NullaryExpr(5, 3, [&] { return random.normal(); });
  const Vector y = x.rowwise().sum().array().sin() + 3;
  const GaussianProcess process = fitted(x, y);
  Matrix factor = whole_covariance(x, x) + (noise * Matrix::Identity(13, 13));
  CHECK(factor_in_place(factor));
  Matrix cross = whole_covariance(at, x);
  Matrix values = y.transpose();
  divide_by_transpose(factor, cross);
  divide_by_transpose(factor, values);
  const Sites sites = sites_of(at);
  CHECK((process.mean(sites) - cross * values.transpose()).norm() < 1e-4);
  const Matrix expected = whole_covariance(at, at) - cross * cross.transpose();
  const auto projection = process.project(sites, process.covariances(sites));
  CHECK((process.covariance(sites, projection, first_labels(5)) - expected).norm() < 1e-4);
  CHECK((projection.variance() - expected.diagonal()).norm() < 1e-4);
  CHECK(expected.diagonal().minCoeff() > 0.05);  // So that those tolerances mean something.
}

TEST(leaving_a_run_out_is_the_same_as_fitting_without_it) {
  Random random(4);
  const Matrix x = Matrix::NullaryExpr(11, 2, [&] { return random.normal(); });
  const Vector y = x.rowwise().squaredNorm();
  const GaussianProcess process = fitted(x, y);
  const double miss = y[10] - fitted(x.topRows(10), y.head(10)).mean(sites_of(x.bottomRows(1)))[0];
  CHECK(std::abs((process.dual()[10] / process.precision_diagonal()[10]) - miss) < 1e-9);
  const Vector misses = y.tail(3) - fitted(x.topRows(8), y.head(8)).mean(sites_of(x.bottomRows(3)));
  CHECK((process.residuals_without(first_labels(3).array() + 8) - misses).norm() < 1e-7);
}
