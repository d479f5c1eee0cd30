// Rejection from a box or a polytope around a feasible set. Candidates are tested as they are made,
// so memory does not grow with their number.
#pragma once

#include <collocus/regions/feasible_set.hpp>
#include <collocus/walks/sample_polytope.hpp>
#include <memory>
#include <utility>

namespace collocus {

/// Where candidates come from: origin + axes u, with u in [-1, 1] on every axis, or in a polytope.
/// With fewer axes than variables, the candidates lie in a slice.
struct Enclosure {
  Vector origin;
  Matrix axes;
  const Interior* polytope = nullptr;
};

struct Acceptance {
  Index tried = 0;
  Index accepted = 0;
  double work = 0;  ///< In about nanoseconds.
};

namespace detail {

/// Each step is an independent point of the cube.
class CubeDraws final : public Walk {
 public:
  using Walk::Walk;

  void advance(Index /*steps*/, Random& random) override {
    for (double& x : point) x = (2 * random.uniform()) - 1;
    work += real(point.size());
  }
};

struct Sieve {
  FeasibleSet set;
  Plan candidates;
  Frame to_set;     ///< From the candidates' own coordinates.
  Vector diagonal;  ///< Of that map, if it has nothing else.
};

/// Watches a walk only while it is inside the set, which leaves the uniform law on the overlap.
class Sifted final : public Walk {
 public:
  Sifted(std::shared_ptr<const Sieve> sieve, const Vector& start)
      : Walk(start), sieve_(std::move(sieve)), inner_(sieve_->candidates.make(start)) {}

  void advance(Index steps, Random& random) override {
    constexpr Index most_refusals = 10'000'000'000;  // Far beyond what a pilot run lets through.
    for (Index tried = 0; steps > 0 && tried < most_refusals; ++tried) {
      if (!try_one(random)) continue;
      point = inner_->point;
      --steps;
    }
  }

  bool try_one(Random& random) {
    inner_->advance(1, random);
    const Frame& map = sieve_->to_set;
    if (sieve_->diagonal.size() > 0) {
      x_ = sieve_->diagonal.cwiseProduct(inner_->point);
    } else {
      x_.noalias() = map.axes * inner_->point;
      work += real(map.axes.size()) / 10;
    }
    x_ += map.centre;
    // Most candidates fail one of the first few constraints.
    work += std::exchange(inner_->work, 0.0) + 20 +
            (sieve_->set.work() / real(1 + (length(sieve_->set.constraints) / 2)));
    if (work > polled_ + 1e6) {
      polled_ = work;
      poll();
    }
    return sieve_->set.contains(x_);
  }

 private:
  std::shared_ptr<const Sieve> sieve_;
  std::unique_ptr<Walk> inner_;
  Vector x_;
  double polled_ = 0;
};

}  // namespace detail

/// Sets up the candidates once, for measuring the efficiency and then for drawing.
class Rejection {
 public:
  Rejection(const FeasibleSet& set, const Enclosure& enclosure, WalkOptions options)
      : options_(std::move(options)),
        output_{enclosure.origin, enclosure.axes},
        chains_(Matrix(), 0) {
    using namespace detail;
    set.check();
    check_walk_options(options_, set.dimensions);
    const Interior* polytope = enclosure.polytope;
    require(enclosure.origin.size() == set.dimensions && enclosure.axes.rows() == set.dimensions &&
                enclosure.axes.cols() > 0 &&
                (polytope == nullptr ||
                 (polytope->origin.size() == enclosure.axes.cols() && polytope->basis.cols() > 0)),
            "enclosure: its shape does not fit the set, or it has no volume");
    const ProgressScope scope(options_.progress);
    if (polytope != nullptr) output_ = output_.after({polytope->origin, polytope->basis});
    const Index d = output_.axes.cols();
    chains_ = Chains(Matrix::Zero(d, options_.chains), options_.seed);
    Plan plan{"box rejection", Frame::identity(d),
              [](const Vector& start) { return std::make_unique<CubeDraws>(start); }};
    if (polytope != nullptr) {
      const std::vector<Plan> plans =
          polytope_plans(*polytope, warm_up(*polytope, chains_, options_), options_);
      plan = plans[choose_plan(chains_, plans, output_, 1e3 * options_.budget).first];
      plan.name = "polytope rejection";
    }
    const Frame to_set = output_.after(plan.frame);
    const bool is_diagonal = d == set.dimensions && to_set.axes.isDiagonal(0);
    sieve_ = std::make_shared<const Sieve>(
        Sieve{set.prepared(), plan, to_set, is_diagonal ? to_set.axes.diagonal() : Vector()});
  }

  /// Tries `candidates`, or fewer once `enough` are accepted or `most_work` is spent.
  Acceptance measure(Index candidates, Index enough, double most_work) {
    using namespace detail;
    const ProgressScope scope(options_.progress);
    const Index count = chains_.size();
    std::vector<Acceptance> parts(count);
    const Matrix starts = chains_.starts(sieve_->candidates.frame);
    parallel_for(count, [&](Index c) {
      Sifted walk(sieve_, starts.col(c));
      Random random(options_.seed, count + c);
      Acceptance part;
      const Index share = chain_start(candidates, count, c + 1) - chain_start(candidates, count, c);
      for (; part.tried < share && part.accepted < ceil_div(enough, count) &&
             walk.work < most_work / real(count);
           ++part.tried) {
        part.accepted += walk.try_one(random) ? 1 : 0;
        if (part.tried % 4'096 == 0) report("trying candidates", part.tried, share);
      }
      parts[c] = {part.tried, part.accepted, walk.work};
    });
    Acceptance total;
    for (const Acceptance& part : parts)
      total = {total.tried + part.tried, total.accepted + part.accepted, total.work + part.work};
    return total;
  }

  /// Call it only once measure() has shown that candidates are accepted often enough.
  Draws draw() {
    using namespace detail;
    const ProgressScope scope(options_.progress);
    const Plan plan =
        plan_for<Sifted>(sieve_->candidates.name.c_str(), sieve_->candidates.frame, sieve_);
    WalkOptions options = options_;
    options.budget = largest_value / 1e4;
    if (plan.name != "box rejection") return draw_by_walking(chains_, {plan}, output_, options);
    return {chains_.run(plan, options.n, 1, output_, "drawing").points,
            std::min(chains_.size(), options.n), plan.name};
  }

 private:
  WalkOptions options_;
  detail::Frame output_;
  detail::Chains chains_;
  std::shared_ptr<const detail::Sieve> sieve_;
};

}  // namespace collocus
