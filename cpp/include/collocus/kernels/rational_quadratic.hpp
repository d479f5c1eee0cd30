// The smooth kernel of the default rule, and the choice of its length.
#pragma once

#include <Eigen/Cholesky>
#include <collocus/data/standardised.hpp>
#include <collocus/kernels/sums.hpp>

namespace collocus::detail {

/// The rational quadratic kernel (1 + r^2 / 8 l^2)^-4. As a mixture of Gaussians of many lengths
/// it suits more functions than one Gaussian does, and it costs a division, not an exponential.
struct RationalQuadratic {
  double length = 2.5;  ///< In standard coordinates, where a typical row lies 1 from the mean.

  /// Turns squared distances into kernel values.
  void apply(BlockArray& x) const {
    x = (1 + (x * (1 / (8 * length * length)))).square().square().inverse();
  }
};

/// The share of a kernel's diagonal to add so that rounding leaves it positive definite.
inline double jitter(Index size) { return 1e-15 * (10 + (real(size) / 10)); }

/// The largest Gram matrix that is factored in one piece, which takes a fraction of a second.
inline constexpr Index most_landmarks = 2'500;

struct FittedKernel {
  RationalQuadratic kernel;
  double level = 1;        ///< The variance that k rows typically leave unexplained.
  bool shortened = false;  ///< The kernel is less smooth than it would be with unlimited digits.
};

/// Shortens the kernel until k rows leave enough of it unexplained: the variance `wanted`, and in
/// any case enough to stand clear of rounding, which a `nugget` on the diagonal also does.
inline FittedKernel fit_kernel(const Standardised& data, Index k, std::uint64_t seed, double nugget,
                               double wanted) {
  const double least_level = std::clamp(wanted, 1e-7, 0.1);
  constexpr Index probes = 16;
  Labels members = data.draw(std::min(k, most_landmarks) + probes, seed).members;
  Random(seed, 1).shuffle(members);
  const Cloud<double> cloud = data.coordinates(members);
  const auto shortened = [&](int steps) {
    const RationalQuadratic kernel{RationalQuadratic{}.length * std::pow(1.25, -steps)};
    Matrix gram = kernel_matrix(kernel, cloud, cloud.points());
    gram.diagonal().array() += jitter(k);
    const bool factored = Eigen::LLT<Eigen::Ref<Matrix>>(gram).info() == Eigen::Success;
    const auto last = gram.diagonal().tail(std::min(probes, members.size())).array();
    return FittedKernel{kernel, factored ? std::exp(2 * last.log().mean()) : jitter(k), steps > 0};
  };
  const FittedKernel longest = shortened(0);
  if (longest.level + (wanted > 0 ? 0 : nugget) >= least_level) return longest;
  int too_few = 0;
  for (int stride = 16; stride > 0; stride /= 2) {
    if (shortened(too_few + stride).level < least_level) too_few += stride;
  }
  return shortened(too_few + 1);
}

}  // namespace collocus::detail
