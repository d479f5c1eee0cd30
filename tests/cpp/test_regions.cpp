#include <collocus/walks/sample_feasible.hpp>
#include <collocus/walks/sample_polytope.hpp>

#include "check.hpp"
#include "fuzz.hpp"

using namespace collocus;

namespace {

WalkOptions few_draws(Index n, Index kind) {
  WalkOptions options{n};
  options.walk = static_cast<WalkKind>(kind);
  options.budget = 100;
  return options;
}

}  // namespace

TEST(every_walk_finds_the_centre_of_a_simplex) {
  const Matrix a = (Matrix(4, 3) << -Matrix::Identity(3, 3), 1, 1, 1).finished();
  const Vector b = Vector::Unit(4, 3);
  for (Index kind = 0; kind < 4; ++kind) {
    const Draws draws = sample(Polytope{a, b}, few_draws(4000, kind));
    CHECK(draws.converged &&
          (draws.points.colwise().mean().array() - 0.25).abs().maxCoeff() < 0.02);
    CHECK(diagnose(draws.points, draws.chains).rhat.maxCoeff() < 1.02);
  }
}

TEST(a_ring_has_its_mean_square_and_its_volume) {
  const Matrix square = Eigen::Vector3d(0, 1, 1).asDiagonal();
  const FeasibleSet ring{2, {{{detail::first_labels(2), square}, 0.25, 0.81}}};
  for (Index kind = 0; kind < 4; ++kind) {
    const Draws draws = sample(ring, few_draws(2000, kind));
    CHECK(draws.converged && std::abs(draws.points.rowwise().squaredNorm().mean() - 0.53) < 0.02);
  }
  CHECK(std::abs(std::exp(volume_by_population(ring, 3200, 0).log_share) - (pi * 0.56 / 4)) < 0.04);
}

TEST(any_polytope_gives_points_inside_it_or_an_input_error) {
  Index drawn = 0;
  for (int seed = 0; seed < Fuzz::cases(150); ++seed) {
    Fuzz fuzz(seed);
    const Index d = 1 + fuzz.below(4);
    const Matrix a = fuzz.matrix(fuzz.below(5 * d), d);
    const Matrix b = fuzz.matrix(a.rows(), 1).array() + 1.5;
    const Matrix a_eq = fuzz.matrix(fuzz.below(2), d);
    const Matrix b_eq = fuzz.matrix(a_eq.rows(), 1) * 0.1;
    try {
      const Draws draws = sample(Polytope{a, b, a_eq, b_eq}, few_draws(9, fuzz.below(4)));
      const Matrix x = draws.points.transpose();
      const Matrix allowed =
          1e-9 * a.cwiseAbs() * x.cwiseAbs().rowwise().maxCoeff().replicate(1, 9);
      CHECK(!draws.converged || (((a * x) - allowed - b.replicate(1, 9)).array() <= 1e-12).all());
      ++drawn;
    } catch (const InputError&) {  // A clear refusal is a right answer too.
    }
  }
  CHECK(drawn > 20);
}

TEST(any_feasible_set_gives_points_inside_it_or_none) {
  Index drawn = 0;
  for (int seed = 0; seed < Fuzz::cases(40); ++seed) {
    Fuzz fuzz(seed);
    FeasibleSet set{1 + fuzz.below(3), {}};
    for (Index e = fuzz.below(4); e > 0; --e) {
      const Index k = fuzz.below(set.dimensions + 1);
      const Matrix q = fuzz.matrix(k + 1, k + 1);
      const Matrix bounds = fuzz.matrix(2, 1).cwiseAbs();
      set.constraints.push_back(
          {{detail::first_labels(k), q + q.transpose()}, -2 * bounds(0), 2 * bounds(1)});
    }
    try {
      const Draws draws = sample(set, few_draws(9, 1 + fuzz.below(3)));
      for (Index i = 0; i < draws.points.rows() && draws.converged; ++i)
        CHECK(set.contains(draws.points.row(i)));
      drawn += draws.converged ? 1 : 0;
    } catch (const InputError&) {  // A clear refusal is a right answer too.
    }
  }
  CHECK(drawn > 10);
}
