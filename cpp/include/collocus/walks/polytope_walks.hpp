// The walks on a polytope: billiard, hit-and-run, and coordinate hit-and-run, dense and sparse.
#pragma once

#include <algorithm>
#include <collocus/walks/billiard.hpp>
#include <collocus/walks/facets.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace collocus::detail {

/// A point and its slacks, which drift as they are updated.
struct Position {
  std::shared_ptr<const Facets> facets;
  Floats y;
  Floats slack;

  Position(std::shared_ptr<const Facets> region, const Vector& start) : facets(std::move(region)) {
    go_to(start);
  }

  void go_to(const Vector& point) {
    y = point.cast<float>();
    facets->slacks_at(y, slack);
  }

  /// Clears the drift and hands y to the walk, or goes back if the drift has taken y outside.
  void settle(Walk& walk) {
    walk.work += facets->product_work();
    if (facets->slacks_at(y, slack)) {
      walk.point = y.cast<double>();
    } else {
      go_to(walk.point);
    }
  }
};

/// With A A' cached, a bounce costs O(m + d) rather than O(m d) (Chalkis and Fisikopoulos 2021).
class PolytopeBilliard final : public Billiard {
 public:
  PolytopeBilliard(const std::shared_ptr<const Facets>& facets, const Vector& start, Flight flight)
      : Billiard(start, flight), at_(facets, start), velocity_(start.size()) {}

  void advance(Index steps, Random& random) override {
    for (Index step = 0; step < steps; ++step) {
      before_ = at_.y;
      const Index bounces = fly(static_cast<float>(draw_time(random)), random);
      if (bounces > most_bounces()) at_.go_to(before_.cast<double>());
      adapt(bounces);
    }
    at_.settle(*this);
  }

 private:
  Index fly(float left, Random& random) {
    const Facets& facets = *at_.facets;
    const bool cached = facets.gram.size() > 0;
    normals().fill(velocity_, random);
    rate_.noalias() = facets.a * velocity_;
    at_.y += left * velocity_;
    Hit hit = next_hit(at_.slack, rate_, 0, 0, rate_.data());
    Index bounces = 0;
    for (; hit.urgency * left > 1 && bounces <= most_bounces(); ++bounces) {
      const float time = 1 / hit.urgency;
      const float kick = -2 * rate_[hit.facet];
      const auto normal = facets.normals.col(hit.facet);
      if (!cached) column_.noalias() = facets.a * normal;
      left -= time;
      at_.y += (kick * left) * normal;  // What this bounce adds to where the path ends.
      hit = next_hit(at_.slack, rate_, time, kick,
                     cached ? &facets.gram(0, hit.facet) : column_.data());
    }
    at_.slack -= left * rate_;
    work += facets.product_work() + (2 * real(point.size())) +
            (real(bounces + 1) * (facets.pass_work() + 5 + (cached ? 0 : facets.product_work())));
    return bounces;
  }

  Position at_;
  Floats velocity_;
  Floats rate_;
  Floats column_;
  Floats before_;
};

/// Each move is to a uniform point on the chord in a random direction. A step is d moves.
class HitAndRun final : public Walk {
 public:
  HitAndRun(const std::shared_ptr<const Facets>& facets, const Vector& start)
      : Walk(start), at_(facets, start), direction_(start.size()) {}

  void advance(Index steps, Random& random) override {
    const Facets& facets = *at_.facets;
    for (Index move = 0; move < steps * point.size(); ++move) {
      normals_.fill(direction_, random);
      rate_.noalias() = facets.a * direction_;
      const float time = next_chord(at_.slack, 0, rate_.data(), rate_.data(), random.uniform());
      at_.y += time * direction_;
      at_.slack -= time * rate_;
      if (move % 256 == 255) poll();
    }
    work += real(steps * point.size()) *
            (facets.product_work() + facets.pass_work() + (2 * real(point.size())));
    at_.settle(*this);
  }

 private:
  Position at_;
  Normals normals_;
  Floats direction_;
  Floats rate_;
};

/// Hit-and-run along each axis of the frame in turn. A step is one sweep.
class CoordinateWalk final : public Walk {
 public:
  CoordinateWalk(const std::shared_ptr<const Facets>& facets, const Vector& start)
      : Walk(start), at_(facets, start) {}

  void advance(Index steps, Random& random) override {
    const Facets& facets = *at_.facets;
    const float* last = facets.a.data();
    float time = 0;
    for (Index step = 0; step < steps; ++step) {
      for (Index j = 0; j < point.size(); ++j) {
        const float* next = &facets.a(0, j);
        time = next_chord(at_.slack, time, std::exchange(last, next), next, random.uniform());
        at_.y[j] += time;
      }
    }
    work += real(steps * point.size()) * facets.pass_work() * 0.8;
    at_.settle(*this);
  }

 private:
  Position at_;
};

/// The nonzeros of each column: first the rows that limit a move up, then those for a move down.
struct SparseFacets {
  struct Entry {
    Index row;
    double value;
    double inverse;
  };
  std::vector<Entry> entries;
  std::vector<Index> starts{0};  ///< Two runs for each column.
  Vector b;

  SparseFacets(const Matrix& a, Vector bounds) : b(std::move(bounds)) {
    for (Index run = 0; run < 2 * a.cols(); ++run) {
      for (Index i = 0; i < a.rows(); ++i) {
        const double value = a(i, run / 2);
        if (run % 2 == 0 ? value > 0 : value < 0) entries.push_back({i, value, 1 / value});
      }
      starts.push_back(length(entries));
    }
  }
};

/// The coordinate walk along the caller's own variables, which touches only nonzeros.
class SparseCoordinateWalk final : public Walk {
 public:
  SparseCoordinateWalk(std::shared_ptr<const SparseFacets> facets, Vector start)
      : Walk(std::move(start)), facets_(std::move(facets)) {}

  void advance(Index steps, Random& random) override {
    const auto* const entries = facets_->entries.data();
    const Index* const starts = facets_->starts.data();
    if (sweeps_ <= 0) refresh();
    double* const slack = slack_.data();
    for (Index step = 0; step < steps; ++step) {
      for (Index j = 0; j < point.size(); ++j) {
        const auto* const first = entries + starts[2 * j];
        const auto* const middle = entries + starts[(2 * j) + 1];
        const auto* const last = entries + starts[(2 * j) + 2];
        double high = largest_value;
        double low = -largest_value;
        for (const auto* e = first; e != middle; ++e)
          high = std::min(high, slack[e->row] * e->inverse);
        for (const auto* e = middle; e != last; ++e)
          low = std::max(low, slack[e->row] * e->inverse);
        const double time = low + (random.uniform() * (high - low));
        for (const auto* e = first; e != last; ++e) slack[e->row] -= time * e->value;
        point[j] += time;
      }
    }
    sweeps_ -= steps;
    work += real(steps) * ((5 * real(point.size())) + (0.8 * real(length(facets_->entries))));
  }

 private:
  void refresh() {
    slack_ = facets_->b;
    for (Index j = 0; j < point.size(); ++j) {
      for (Index e = facets_->starts[2 * j]; e < facets_->starts[(2 * j) + 2]; ++e) {
        slack_[facets_->entries[e].row] -= facets_->entries[e].value * point[j];
      }
    }
    sweeps_ = 32;
  }

  std::shared_ptr<const SparseFacets> facets_;
  Vector slack_;
  Index sweeps_ = 0;  ///< Left before the slacks are worked out afresh.
};

}  // namespace collocus::detail
