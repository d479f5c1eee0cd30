// The covariance of a Gaussian process, on coordinates that have been divided by their lengths.
#pragma once

#include <collocus/core/cloud.hpp>
#include <collocus/kernels/profiles.hpp>
#include <utility>

namespace collocus::detail {

/// With no gains, a profile of the distance. With a gain g_j for each coordinate, the ANOVA kernel
/// prod (1 + g_j k_j) - 1, where k_j is the profile along coordinate j (Durrande, Ginsbourger,
/// Roustant and Carraro 2013). That one is additive for small gains, and a product for large ones.
/// Both are scaled to 1 at distance zero.
class Covariance {
 public:
  Covariance() = default;
  explicit Covariance(Smoothness smoothness, Vector gains = {})
      : smoothness_(smoothness), gains_(std::move(gains)) {
    if (!is_anova()) return;
    peak_ = 0;
    for (const double gain : gains_) peak_ += gain * (1 + peak_);
  }

  [[nodiscard]] bool is_anova() const { return gains_.size() > 0; }

  /// Rounds a number of rows up to what the loops below write.
  static Index strips(Index rows) {
    return ceil_div(rows, strip_rows<double>) * strip_rows<double>;
  }

  /// Between the rows of a cloud (down, with padding) and some points (across). If `lower`, the
  /// points are the cloud's own, and only the lower triangle is sure to be filled.
  [[nodiscard]] Matrix matrix(const Cloud<double>& cloud, const Centres<double>& points,
                              bool lower = false) const {
    Matrix values(strips(cloud.rows()), points.rows());
    visit(cloud, points, lower, [&](Index row, Index b, const Strip<double>& strip) {
      for (int s = 0; s < 4; ++s) strip[s].store(&values(row + (s * Doubles::size), b));
    });
    return values;
  }

  /// matrix(cloud, points) * weights, with padding, and without holding the matrix.
  [[nodiscard]] Vector sums(const Cloud<double>& cloud, const Centres<double>& points,
                            const Vector& weights) const {
    Vector totals = Vector::Zero(strips(cloud.rows()));
    visit(cloud, points, false, [&](Index row, Index b, const Strip<double>& strip) {
      for (int s = 0; s < 4; ++s) {
        double* total = &totals[row + (s * Doubles::size)];
        multiply_add(strip[s], Doubles::all(weights[b]), Doubles::load(total)).store(total);
      }
    });
    return totals;
  }

  /// For a covariance of the distance, its derivative by the squared distance between the nodes.
  [[nodiscard]] Matrix slopes(const Cloud<double>& nodes, const Centres<double>& points) const {
    Matrix values(strips(nodes.rows()), nodes.rows());
    with_profile(smoothness_, [&](auto profile) {
      for (Index row = 0; row < nodes.rows(); row += strip_rows<double>) {
        visit_distances(nodes, row, points, [&](Index b, const Strip<double>& squares) {
          for (int s = 0; s < 4; ++s) {
            profile.at(squares[s]).slope.store(&values(row + (s * Doubles::size), b));
          }
        });
      }
    });
    return values;
  }

  /// For the ANOVA kernel, whose whole matrix on the nodes is `gram`: its derivatives by the
  /// squared gap in coordinate j, and by the logarithm of that coordinate's gain.
  void anova_slopes(const Cloud<double>& nodes, const Matrix& gram, Index j, Matrix& by_square,
                    Matrix& by_gain) const {
    by_square.resizeLike(gram);
    by_gain.resizeLike(gram);
    const double* x = nodes.column(j);
    const Doubles gain = Doubles::all(gains_[j]);
    const Doubles constant = Doubles::all(1 / peak_);
    const Doubles rescaling = Doubles::all((1 + (1 / peak_)) * gains_[j] / (1 + gains_[j]));
    with_profile(smoothness_, [&](auto profile) {
      for (Index b = 0; b < nodes.rows(); ++b) {
        const Doubles own = Doubles::all(x[b]);
        for (Index i = 0; i < nodes.rows(); i += Doubles::size) {
          const Doubles gap = Doubles::load(x + i) - own;
          const Correlation along = profile.at(gap * gap);
          const Doubles whole = Doubles::load(&gram(i, b));
          const Doubles others =
              gain * (whole + constant) / multiply_add(gain, along.value, Doubles::all(1));
          (others * along.slope).store(&by_square(i, b));
          ((others * along.value) - (whole * rescaling)).store(&by_gain(i, b));
        }
      }
    });
  }

 private:
  /// Calls take(row, b, values) for each strip of the cloud and each point b.
  template <class Take>
  void visit(const Cloud<double>& cloud, const Centres<double>& points, bool lower,
             const Take& take) const {
    with_profile(smoothness_, [&](auto profile) {
      for (Index row = 0; row < cloud.rows(); row += strip_rows<double>) {
        const Index count =
            lower ? std::min(row + strip_rows<double>, points.rows()) : points.rows();
        for (Index b = 0; b < count; ++b) {
          take(row, b, strip(profile, cloud, row, points.data() + (b * points.cols())));
        }
      }
    });
  }

  template <class Profile>
  EIGEN_ALWAYS_INLINE Strip<double> strip(Profile profile, const Cloud<double>& cloud, Index row,
                                          const double* point) const {
    Strip<double> values;
    if (!is_anova()) {
      values = strip_distances(cloud, row, point)[0];
      for (Doubles& value : values) value = profile.at(value).value;
      return values;
    }
    values.fill(Doubles::all(0));
    for (Index j = 0; j < gains_.size(); ++j) {
      for (int s = 0; s < 4; ++s) {
        const Doubles gap =
            Doubles::load(cloud.column(j) + row + (s * Doubles::size)) - Doubles::all(point[j]);
        const Doubles factor = profile.at(gap * gap).value * Doubles::all(gains_[j]);
        // The product less 1, which keeps the digits of small gains.
        values[s] = multiply_add(values[s], factor, values[s] + factor);
      }
    }
    for (Doubles& value : values) value = value * Doubles::all(1 / peak_);
    return values;
  }

  Smoothness smoothness_ = Smoothness::gaussian;
  Vector gains_;
  double peak_ = 1;  ///< The ANOVA kernel at distance zero, before scaling.
};

}  // namespace collocus::detail
