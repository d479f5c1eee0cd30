// Hamiltonian Monte Carlo that reflects at a polytope's facets (Neal 2011, section 5.5.1).
#pragma once

#include <atomic>
#include <cmath>
#include <collocus/densities/density.hpp>
#include <collocus/densities/orbit.hpp>
#include <collocus/densities/slice.hpp>
#include <memory>
#include <utility>

namespace collocus::detail {

/// The mean length of a path in a rounded frame: about a quarter of a standard normal's period.
inline constexpr double path_time = 1.5;

/// Counts over all chains, which are the same in whatever order threads add to them.
struct Tally {
  std::atomic<Index> tried{0};
  std::atomic<Index> accepted{0};
};

/// A step is a path in `pieces` leapfrog steps. Each follows the potential's spring and force
/// exactly, between two kicks from the rest of its gradient. Without a gradient, a step is
/// pieces^2 separate billiard moves of one piece each, which together go about as far. Either way a
/// Metropolis test makes the law exact, even if the gradient is wrong.
class HamiltonianWalk final : public Billiard {
 public:
  HamiltonianWalk(const std::shared_ptr<const Facets>& facets, const Vector& start,
                  std::shared_ptr<const Potential> potential, Index pieces,
                  std::shared_ptr<Tally> tally)
      : Billiard(start, Flight{path_time / real(pieces)}),
        potential_(std::move(potential)),
        orbit_(facets, start, potential_->force),
        pieces_(pieces),
        tally_(std::move(tally)),
        here_{start, Vector::Zero(start.size())} {
    evaluate(here_);
  }

  void advance(Index steps, Random& random) override {
    constexpr double rescaled = 0.5;  // The share of steps. Each costs about as much as a path.
    const Index moves = potential_->has_gradient ? 1 : pieces_ * pieces_;
    Index accepted = 0;
    for (Index step = 0; step < steps; ++step) {
      for (Index move = 0; move < moves; ++move) {
        const double allowed = -std::log(random.uniform());
        if (energy_error(random) < allowed) {
          std::swap(here_, there_);
          ++accepted;
        } else {
          orbit_.at.go_to(here_.y);
        }
      }
      point = here_.y;
      if (!potential_->unknown_tails || random.uniform() > rescaled) continue;
      rescale(*this, here_.potential, *orbit_.at.facets, *potential_, random);
      here_.y = point;
      orbit_.at.go_to(point);
      if (potential_->has_gradient) evaluate(here_);
    }
    if (!tally_) return;
    tally_->tried += steps * moves;
    tally_->accepted += accepted;
  }

 private:
  struct State {
    Vector y;
    Vector rest;  ///< The part of the gradient that the orbit does not follow.
    double potential = 0;
  };

  void evaluate(State& state) {
    state.potential = potential_->at(state.y, potential_->has_gradient ? &state.rest : nullptr);
    if (potential_->has_gradient)
      state.rest += potential_->force - (potential_->stiffness * state.y);
    work += potential_->work + (2 * real(point.size()));
  }

  /// Follows a path to `there_`. One that must be refused has a reverse that must be refused too.
  double energy_error(Random& random) {
    constexpr double diverged = 1e3;  // A kick of this many standard deviations.
    Floats& velocity = orbit_.velocity;
    normals().fill(velocity, random);
    const double before = here_.potential + (velocity.cast<double>().squaredNorm() / 2);
    const double time = draw_time(random);
    const auto kick = [&] {
      velocity -= (time / 2 * there_.rest).cast<float>();
      return time * there_.rest.norm() < diverged;
    };
    there_ = here_;
    for (Index piece = potential_->has_gradient ? pieces_ : 1; piece > 0; --piece) {
      if (!kick()) return largest_value;
      const Index bounces = orbit_.fly(time, potential_->stiffness, most_bounces());
      work += orbit_.work(bounces);
      if (bounces > most_bounces() || !orbit_.lands()) return largest_value;
      there_.y = orbit_.at.y.cast<double>();
      evaluate(there_);
      if (!is_finite(there_.potential) || !kick()) return largest_value;
    }
    return there_.potential + (velocity.cast<double>().squaredNorm() / 2) - before;
  }

  std::shared_ptr<const Potential> potential_;
  Orbit orbit_;
  Index pieces_;
  std::shared_ptr<Tally> tally_;
  State here_;
  State there_;
};

struct TunedPlan {
  Plan plan;
  bool accepts = false;  ///< False if even the shortest pieces are too often refused.
};

/// Cuts the path into more pieces until enough moves are accepted. The plan is then fixed.
inline TunedPlan tuned_hamiltonian(Chains& chains, const Frame& frame,
                                   const std::shared_ptr<const Facets>& facets, Potential given) {
  constexpr Index trial_moves = 48;
  const auto potential = std::make_shared<const Potential>(std::move(given));
  const bool smooth = potential->has_gradient;
  // A little above the best rates in many dimensions, 0.65 and 0.23, since the count is noisy.
  const double enough = smooth ? 0.75 : 0.3;
  // With more pieces, a step would take more evaluations than a sweep of slice sampling.
  const double sweep = 16 + (4 * real(chains.dimensions()));
  const auto plan = [&](Index pieces, const std::shared_ptr<Tally>& tally) {
    return plan_for<HamiltonianWalk>(smooth ? "Hamiltonian" : "Metropolis billiard", frame, facets,
                                     potential, pieces, tally);
  };
  for (Index pieces = 1;; pieces += 1 + (pieces / 3)) {
    const auto tally = std::make_shared<Tally>();
    const Index steps = ceil_div(trial_moves, chains.size() * (smooth ? 1 : pieces * pieces));
    chains.run(plan(pieces, tally), chains.size(), steps, frame, "tuning the step");
    const bool accepts = real(tally->accepted) >= enough * real(tally->tried);
    if (accepts || real(smooth ? pieces : pieces * pieces) > sweep)
      return {plan(pieces, nullptr), accepts};
  }
}

}  // namespace collocus::detail
