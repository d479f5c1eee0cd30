// What the kernel rule minimises: the squared discrepancy w'Kw - 2 w'z of weights on candidates.
//
// K is a sum of four parts: a smooth kernel of distance; a rough kernel on each input's ranks;
// explicit polynomials, stiff enough to act as constraints; and a nugget on the diagonal.
#pragma once

#include <algorithm>
#include <collocus/rules/digest.hpp>
#include <collocus/rules/marginals.hpp>
#include <collocus/rules/polynomials.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

class Objective {
 public:
  /// The candidates are some points of no mass, followed by the `drawn` rows. Each step of
  /// `caution` above 0 gives up some accuracy for being easier to satisfy.
  Objective(const Standardised& data, Cloud<double> candidates, const Subsample& drawn, Index k,
            double noise, std::uint64_t seed, int caution)
      : candidates_(std::move(candidates)),
        mass_((Vector(size()) << Vector::Zero(size() - drawn.mass.size()), drawn.mass).finished()),
        fitted_(fit_kernel(data, k, seed, typical_variance * noise * noise)),
        marginals_(candidates_, mass_) {
    const Index means = k > data.rank() ? data.rank() : 0;
    constraints_.resize(size(), 1 + means);
    constraints_.col(0).setOnes();
    constraints_.rightCols(means) = data.whitened(candidates_).leftCols(means);
    const double noise_variance = typical_variance * noise * noise;
    const double stiff =
        std::sqrt((caution == 1 ? 1e11 : stiffness) * (fitted_.level + noise_variance));
    const Features smooth =
        fitted_.shortened ? lost_smoothness(data, k) : Features{Matrix(size(), 0), {}, {}};
    features_.resize(size(), constraints_.cols() + smooth.sizes.size());
    features_.leftCols(constraints_.cols()) = constraints_ * stiff;
    features_.rightCols(smooth.sizes.size()) = smooth.values * smooth.sizes.asDiagonal();
    const Index extra = means > 0 ? std::min(k / 2, (smooth.sizes.array() > 0).count()) : 0;
    polynomials_ = smooth.values.leftCols(extra).rowwise() - smooth.means.head(extra).transpose();
    if (extra > 0) polynomials_.col(0).setOnes();

    const Digest digest(fitted_.kernel, data, drawn, k, seed);
    target_ = kernel_sums(fitted_.kernel, candidates_, digest.points, digest.mass) +
              roughness() * marginals_.means + features_.col(0) * stiff +
              features_.rightCols(smooth.sizes.size()) * smooth.sizes.cwiseProduct(smooth.means);
    diagonal_ = features_.rowwise().squaredNorm().array() + 1 + roughness();
    nugget_ = (jitter(k) * diagonal_).array() + noise_variance +
              (caution > 1 || (caution == 1 && fitted_.shortened)
                   ? std::pow(100.0, caution) * fitted_.level
                   : 0);
    diagonal_ += nugget_;
  }

  [[nodiscard]] Index size() const { return candidates_.rows(); }
  [[nodiscard]] const Vector& target() const { return target_; }
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  [[nodiscard]] const Vector& nugget() const { return nugget_; }

  /// Ones, then any columns whose weighted mean must be zero.
  [[nodiscard]] const Matrix& constraints() const { return constraints_; }

  /// The same for the lowest polynomials, which are worth making exact if that can be done.
  [[nodiscard]] const Matrix& polynomials() const { return polynomials_; }

  /// One column of K, without its nugget.
  class Column {
   public:
    Column(const Objective& objective, Index c)
        : of_(&objective),
          c_(c),
          point_(objective.candidates_.points().row(c)),
          features_(objective.features_.row(c).transpose()) {}

    [[nodiscard]] BlockArray block(Index begin, Index size) const {
      BlockArray values =
          kernel_block(of_->fitted_.kernel, of_->candidates_, begin, size, point_.data());
      of_->marginals_.add_column(c_, begin, of_->roughness(), values);
      values.matrix().noalias() += of_->features_.middleRows(begin, size) * features_;
      return values;
    }

   private:
    const Objective* of_;
    Index c_;
    RowVector point_;
    Vector features_;
  };

 private:
  /// Of a function drawn from the smooth kernel, over the samples.
  static constexpr double typical_variance = 0.14;
  /// Constraints outweigh the rest by this much, and are then imposed exactly by a tiny correction.
  static constexpr double stiffness = 1e7;

  /// Scaled to what the smooth part leaves, so that neither part drowns the other at any k.
  [[nodiscard]] double roughness() const { return 0.5 * fitted_.level; }

  /// Where the kernel had to be shortened, polynomials restore its preference for smooth functions.
  /// The k-th largest about matches what the kernel leaves, and the largest are capped.
  [[nodiscard]] Features lost_smoothness(const Standardised& data, Index k) const {
    constexpr Index most_terms = 256;  // Higher powers of few inputs are dependent in double.
    constexpr double largest_ratio = 3e4;
    const Monomials monomials(data, std::min(most_terms, 3 * k / 2));
    Features smooth = orthonormal(monomials.at(candidates_), monomials.means(), mass_);
    // A term whose mean is far from the candidates' own lives on rows that are not among them.
    // No weights can match it, or the terms built on it, and trying would spoil the rest.
    double mismatch = 0;
    for (Index t = 1; t < smooth.sizes.size(); ++t) {
      mismatch += smooth.means[t] * smooth.means[t];
      if (mismatch > 0.02 + (3 * real(t) / real(size()))) smooth.sizes[t] = 0;
    }
    Vector sorted = smooth.sizes;
    std::sort(sorted.begin(), sorted.end(), std::greater<>());
    const double kth = sorted[std::min<Index>(k, (sorted.array() > 0).count()) - 1];
    smooth.sizes = (smooth.sizes * (2 / kth)).cwiseMin(largest_ratio) * std::sqrt(fitted_.level);
    return smooth;
  }

  Cloud<double> candidates_;
  Vector mass_;
  FittedKernel fitted_;
  Marginals marginals_;
  Matrix constraints_;
  Matrix polynomials_;
  Matrix features_;  ///< F, where K includes F F'.
  Vector target_;
  Vector diagonal_;
  Vector nugget_;
};

}  // namespace collocus::detail
