// What the driver knows of a walk, and the chains that run one.
#pragma once

#include <algorithm>
#include <atomic>
#include <collocus/core/dense.hpp>
#include <collocus/core/random.hpp>
#include <collocus/regions/sparse.hpp>
#include <collocus/walks/diagnostics.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace collocus::detail {

/// An affine map, from coordinates y to centre + axes y.
struct Frame {
  Vector centre;
  Matrix axes;

  static Frame identity(Index d) { return {Vector::Zero(d), Matrix::Identity(d, d)}; }

  [[nodiscard]] Frame inverse() const {
    const Matrix back = inverse_of(axes);
    return {-back * centre, back};
  }

  /// This map, applied after `inner`.
  [[nodiscard]] Frame after(const Frame& inner) const {
    return {centre + axes * inner.centre, product_by_nonzeros(axes, inner.axes)};
  }
};

/// Standard normal numbers in single precision, made in batches so that the transform vectorises.
class Normals {
 public:
  template <class Out>
  void fill(Out&& out, Random& random) {
    for (Index done = 0; done < out.size();) {
      if (used_ == batch_.size()) refill(random);
      const Index count = std::min(out.size() - done, batch_.size() - used_);
      out.segment(done, count) =
          batch_.segment(used_, count).template cast<typename std::decay_t<Out>::Scalar>();
      used_ += count;
      done += count;
    }
  }

 private:
  static constexpr int pairs = 128;

  void refill(Random& random) {
    Eigen::Array<float, pairs, 1> radius;
    Eigen::Array<float, pairs, 1> angle;
    for (int i = 0; i < pairs; ++i) {
      const std::uint64_t bits = random.bits();
      radius[i] = static_cast<float>(static_cast<std::int32_t>(bits >> 33U));
      angle[i] = static_cast<float>(static_cast<std::int32_t>(bits & 0xFFFFFFU));
    }
    radius = (-2 * ((radius + 0.5F) * 0x1p-31F).log()).max(0.0F).sqrt();
    angle *= static_cast<float>(2 * pi * 0x1p-24);
    batch_ << radius * angle.cos(), radius * angle.sin();
    used_ = 0;
  }

  Eigen::Matrix<float, 2 * pairs, 1> batch_;
  Index used_ = batch_.size();
};

/// One chain's state. Every step keeps the uniform law on the region.
class Walk {
 public:
  explicit Walk(Vector start) : point(std::move(start)) {}
  virtual ~Walk() = default;
  Walk(const Walk&) = delete;
  Walk(Walk&&) = delete;
  Walk& operator=(const Walk&) = delete;
  Walk& operator=(Walk&&) = delete;

  /// Takes some steps, after which `point` is in the region.
  virtual void advance(Index steps, Random& random) = 0;

  Vector point;
  /// Counted work, in about nanoseconds. Choices rest on it, and never on the clock.
  double work = 0;
};

/// A walk with all its settings, which moves in the coordinates of a frame.
struct Plan {
  std::string name;
  Frame frame;
  std::function<std::unique_ptr<Walk>(Vector start)> make;
};

template <class Kind, class Region, class... Settings>
Plan plan_for(const char* name, const Frame& frame, const std::shared_ptr<Region>& region,
              const Settings&... settings) {
  return {name, frame, [region, settings...](const Vector& start) {
            return std::make_unique<Kind>(region, start, settings...);
          }};
}

struct Trace {
  RowMatrix points;  ///< Chain after chain.
  double work = 0;
};

/// Independent chains. Each has its own random stream, so threads change nothing.
class Chains {
 public:
  /// A column for each chain.
  Chains(Matrix starts, std::uint64_t seed) : points_(std::move(starts)) {
    for (Index c = 0; c < size(); ++c) streams_.emplace_back(seed, c);
  }

  [[nodiscard]] Index size() const { return points_.cols(); }
  [[nodiscard]] Index dimensions() const { return points_.rows(); }

  /// The same chains with other random streams.
  [[nodiscard]] Chains reseeded(std::uint64_t seed) const { return {points_, seed}; }

  /// Where the chains are, in a frame's coordinates.
  [[nodiscard]] Matrix starts(const Frame& frame) const {
    const Matrix offsets = points_.colwise() - frame.centre;
    if (frame.axes.isUpperTriangular(0))
      return frame.axes.triangularView<Eigen::Upper>().solve(offsets);
    return lower_upper(frame.axes).solve(offsets);
  }

  /// Keeps n points, `thin` steps apart, as `output` maps them from the plan's coordinates.
  Trace run(const Plan& plan, Index n, Index thin, const Frame& output, const char* stage) {
    const Matrix begins = starts(plan.frame);
    Trace trace{RowMatrix(n, output.centre.size())};
    Vector work(size());
    std::atomic<Index> finished{0};
    parallel_for(size(), [&](Index c) {
      const std::unique_ptr<Walk> walk = plan.make(begins.col(c));
      Random random = streams_[c];
      const Index first = chain_start(n, size(), c);
      const Index count = chain_start(n, size(), c + 1) - first;
      Matrix batch(dimensions(), std::min(count, batch_size));
      double reported = 0;
      for (Index done = 0; done < count; done += batch.cols()) {
        const Index kept = std::min(batch.cols(), count - done);
        for (Index i = 0; i < kept; ++i) {
          for (Index left = thin; left > 0; left -= longest_run) {
            walk->advance(std::min(left, longest_run), random);
            if (walk->work < reported + 1e6) continue;
            reported = walk->work;
            report(stage, finished.load(), n);
          }
          batch.col(i) = walk->point;
        }
        finished += kept;
        auto rows = trace.points.middleRows(first + done, kept);
        rows.noalias() = batch.leftCols(kept).transpose() * output.axes.transpose();
        rows.rowwise() += output.centre.transpose();
      }
      points_.col(c) = plan.frame.centre + plan.frame.axes * walk->point;
      streams_[c] = random;
      work[c] = walk->work;
    });
    trace.work = work.sum();
    return trace;
  }

 private:
  static constexpr Index batch_size = 128;
  static constexpr Index longest_run = 32;  // Walks clear their rounding errors after each run.

  Matrix points_;
  std::vector<Random> streams_;
};

}  // namespace collocus::detail
