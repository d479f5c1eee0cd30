// What the kernel rule minimises: w'Kw - 2 w'z for weights w on some candidates, where z is the
// kernel's mean over the samples. Up to a constant, that is the squared maximum mean discrepancy.
#pragma once

#include <algorithm>
#include <collocus/kernels/polynomials.hpp>
#include <collocus/kernels/ranks.hpp>
#include <collocus/kernels/terms.hpp>
#include <collocus/quadrature/coreset.hpp>
#include <utility>

namespace collocus::detail {

/// A smooth kernel of distance; a rough kernel on each input's ranks; and explicit polynomials,
/// some stiff enough to act as constraints.
using RuleKernel = SumOfTerms<DistanceTerm<RationalQuadratic>, RankTerm, FeatureTerm>;

struct Objective {
  RuleKernel kernel;
  Vector nugget;       ///< Added to the kernel's diagonal, for rounding and the simulator's noise.
  Matrix constraints;  ///< Ones, then any columns whose weighted mean must be zero.
  Matrix polynomials;  ///< The same for low polynomials, which are made exact if they can be.

  [[nodiscard]] Index size() const { return nugget.size(); }
};

/// Where the kernel had to be shortened, polynomials restore its preference for smooth functions.
/// The k-th largest about matches what the kernel leaves, and the largest are capped.
inline Features lost_smoothness(const Standardised& data, const Cloud<double>& candidates,
                                const Vector& mass, Index k, double level) {
  constexpr Index most_terms = 256;  // Higher powers of few inputs are dependent in double.
  constexpr double largest_ratio = 3e4;
  const Monomials monomials(data, std::min(most_terms, 3 * k / 2));
  Features smooth = orthonormal(monomials.at(candidates), monomials.means(), mass);
  // A term whose mean is far from the candidates' own lives on rows that are not among them.
  // No weights can match it, or the terms built on it, and trying would spoil the rest.
  double mismatch = 0;
  for (Index t = 1; t < smooth.sizes.size(); ++t) {
    mismatch += smooth.means[t] * smooth.means[t];
    if (mismatch > 0.02 + (3 * real(t) / real(candidates.rows()))) smooth.sizes[t] = 0;
  }
  Vector sorted = smooth.sizes;
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  const double kth = sorted[std::min<Index>(k, (sorted.array() > 0).count()) - 1];
  smooth.sizes = (smooth.sizes * (2 / kth)).cwiseMin(largest_ratio) * std::sqrt(level);
  return smooth;
}

/// The objective for k nodes. The candidates are some points of no mass, followed by the `drawn`
/// rows. Each step of `caution` above 0 gives up some accuracy for being easier to satisfy.
inline Objective rule_objective(const Standardised& data, const Cloud<double>& candidates,
                                const Subsample& drawn, Index k, double noise, double roughness,
                                std::uint64_t seed, int caution) {
  // Of a function drawn from the smooth kernel, over the samples.
  constexpr double typical_variance = 0.14;
  // Constraints outweigh the rest by this much, and are then imposed exactly by a tiny correction.
  const double stiffness = caution == 1 ? 1e11 : 1e7;
  const Index n = candidates.rows();
  const Vector mass = (Vector(n) << Vector::Zero(n - drawn.mass.size()), drawn.mass).finished();
  const double noise_variance = typical_variance * ((noise * noise) + (roughness * roughness));
  // A few noisy runs do best with even weights. But a long kernel then hides all except the
  // broadest shapes, and the error stalls. So from this many runs, noise also shortens the kernel.
  constexpr Index many_runs = 100;
  const double share = k >= many_runs ? 1 : 0;
  const FittedKernel fitted =
      fit_kernel(data, k, seed, noise_variance,
                 typical_variance * ((share * noise * noise) + (roughness * roughness)));

  const Index means = k > data.rank() ? data.rank() : 0;
  Matrix constraints = Matrix::Ones(n, 1 + means);
  constraints.rightCols(means) = data.whitened(candidates).leftCols(means);
  const double stiff = std::sqrt(stiffness * (fitted.level + noise_variance));
  const Features smooth = fitted.shortened
                              ? lost_smoothness(data, candidates, mass, k, fitted.level)
                              : Features{Matrix(n, 0), {}, {}};
  const Index count = smooth.sizes.size();
  Matrix features(n, constraints.cols() + count);
  features.leftCols(constraints.cols()) = constraints * stiff;
  features.rightCols(count) = smooth.values * smooth.sizes.asDiagonal();
  const Vector feature_means =
      features.col(0) * stiff + features.rightCols(count) * smooth.sizes.cwiseProduct(smooth.means);
  const Index extra = means > 0 ? std::min(k / 2, (smooth.sizes.array() > 0).count()) : 0;
  Matrix polynomials =
      smooth.values.leftCols(extra).rowwise() - smooth.means.head(extra).transpose();
  if (extra > 0) polynomials.col(0).setOnes();

  const Coreset coreset(fitted.kernel, data, drawn, k, seed);
  RuleKernel kernel(
      {fitted.kernel, candidates,
       kernel_sums(fitted.kernel, candidates, coreset.points, coreset.mass)},
      // Scaled to what the smooth term leaves, so that neither drowns the other at any k.
      {candidates, mass, 0.5 * fitted.level}, {std::move(features), feature_means});
  const bool eased = caution > 1 || (caution == 1 && fitted.shortened);
  Vector nugget = (jitter(k) * kernel.diagonal()).array() + noise_variance +
                  (eased ? std::pow(100.0, caution) * fitted.level : 0);
  return {std::move(kernel), std::move(nugget), std::move(constraints), std::move(polynomials)};
}

}  // namespace collocus::detail
