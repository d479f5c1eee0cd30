// Densities as the caller gives them, and as the walks see them.
#pragma once

#include <collocus/walks/walk.hpp>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace collocus {

/// A normal law on some of the variables. The density is flat in the others.
struct Gaussian {
  Vector mean;
  Matrix covariance;
  std::vector<Index> variables{};  ///< The columns that it concerns; by default all, in order.
};

/// Any density, known up to a constant factor.
struct LogDensity {
  /// The logarithm at x, which is minus infinity where the density is zero. A `gradient` that is
  /// not null has the size of x, and must be filled. It is called only inside the region.
  std::function<double(const Vector& x, Vector* gradient)> evaluate;
  bool has_gradient = false;  ///< If not, `gradient` is always null.
  bool thread_safe = false;   ///< If not, it is called only on the caller's thread.
  double work = 200;          ///< Of one call, in about nanoseconds. Walks are chosen by it.
};

namespace detail {

/// Minus a log-density, in the coordinates that a walk moves in. It knows nothing of the region.
struct Potential {
  std::function<double(const Vector& y, Vector* gradient)> at;
  bool has_gradient = false;
  double work = 0;
  /// A guess that the gradient is near stiffness y - force. That part is integrated exactly.
  double stiffness = 0;
  Vector force{};
  bool unknown_tails = false;  ///< If so, walks add a move that suits heavy ones.
};

inline std::string describe_point(const Vector& x) {
  constexpr Index most_shown = 8;
  std::string shown;
  for (Index j = 0; j < std::min(x.size(), most_shown); ++j) shown += text(j > 0 ? ", " : "", x[j]);
  return text("(", shown, x.size() > most_shown ? ", ...)" : ")");
}

/// `output` maps the walk's coordinates to the density's own.
inline Potential potential_of(const LogDensity& density, const Frame& output) {
  const auto at = [&density, output](const Vector& y, Vector* gradient) {
    const Vector x = output.centre + output.axes * y;
    Vector slope = Vector::Zero(gradient != nullptr ? x.size() : 0);
    const double value = density.evaluate(x, gradient != nullptr ? &slope : nullptr);
    poll();
    if (is_nan(value)) {
      throw InputError(
          text("density: its logarithm is NaN at ", describe_point(x),
               ", which is in the region. Return minus infinity where the density is zero"));
    }
    if (!is_finite(value) && value > 0) {
      throw InputError(text("density: its logarithm is infinity at ", describe_point(x),
                            ". Either it cannot be normalised there, or its pole is too sharp for "
                            "double precision. Move the bound a little, or change variables"));
    }
    if (gradient == nullptr || !is_finite(value)) return -value;
    require(slope.size() == x.size(), "density: expected a gradient of ", x.size(), " values, got ",
            slope.size());
    if (slope.unaryExpr(&is_nan).any())
      throw InputError(text("density: its gradient is NaN at ", describe_point(x)));
    gradient->noalias() = -output.axes.transpose() * slope;
    return -value;
  };
  return {at,
          density.has_gradient,
          density.work + 100 + (real(output.axes.size()) / 6),
          0,
          Vector::Zero(output.axes.cols()),
          true};
}

/// Keeps the core's loops on this thread while it lives, if it is `wanted`.
class OneThread {
 public:
#ifdef _OPENMP
  explicit OneThread(bool wanted) : before_(omp_get_max_threads()) {
    if (wanted) omp_set_num_threads(1);
  }
  ~OneThread() { omp_set_num_threads(before_); }
#else
  explicit OneThread(bool /*wanted*/) {}
  ~OneThread() = default;
#endif
  OneThread(const OneThread&) = delete;
  OneThread(OneThread&&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  OneThread& operator=(OneThread&&) = delete;

 private:
  [[maybe_unused]] int before_ = 1;
};

}  // namespace detail
}  // namespace collocus
