#include <collocus/densities/unbounded.hpp>
#include <collocus/densities/volume.hpp>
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

TEST(densities_have_their_means) {
  const Vector a = (Vector(2) << -1, 1).finished();
  const Vector b = (Vector(2) << 0, 30).finished();
  const auto has_mean = [](const Draws& draws, double mean) {
    return draws.converged && std::abs(draws.points.mean() - mean) < 0.15;
  };
  const Gaussian standard{Vector::Zero(1), Matrix::Ones(1, 1)};
  const Polytope half_line{a.head(1), b.head(1)};
  CHECK(has_mean(sample(half_line, standard, few_draws(1000, 0)), std::sqrt(2 / pi)));
  const auto exponential = [](const Vector& x, Vector* gradient) {
    if (gradient != nullptr) gradient->setConstant(-1);
    return -x.sum();
  };
  CHECK(
      has_mean(sample(Polytope{a, b}, LogDensity{exponential, true, true}, few_draws(1000, 0)), 1));
}

TEST(a_simplex_has_its_volume) {
  const Matrix a = (Matrix(4, 3) << -Matrix::Identity(3, 3), 1, 1, 1).finished();
  const Vector b = Vector::Unit(4, 3);
  const PolytopeVolume found = volume(Polytope{a, b}, {0.05});
  CHECK(found.dimension == 3 && found.relative_error < 0.08);
  CHECK(std::abs(found.log_value + std::log(6.0)) < 4 * found.relative_error);
}

TEST(a_degenerate_system_keeps_its_segment) {
  Matrix a_eq(5, 7);
  a_eq << 1, 1, 0, 0, 0, 0, 1, 1, 0, -1, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, -1, 1, 0, 1,
      RowVector::Ones(7);
  const Vector b_eq = (Vector(5) << 1, 0, 0, 1, 3).finished();
  const Matrix a = -Matrix::Identity(7, 7);
  const Vector b = Vector::Zero(7);
  const Interior region = find_interior({a, b, a_eq, b_eq});
  CHECK(region.basis.cols() == 1 && region.basis(3, 0) == 0 && region.basis(0, 0) != 0);
}

TEST(huge_coefficients_in_one_column_do_not_make_a_polytope_flat) {
  Fuzz fuzz(1863);
  const Index d = 1 + fuzz.below(4);
  const Matrix a = fuzz.matrix(fuzz.below(5 * d), d);
  const Matrix b = fuzz.matrix(a.rows(), 1).array() + 1.5;
  CHECK(a.col(1).maxCoeff() == 1e30 && a.col(1).minCoeff() == -1e200);
  CHECK(find_interior({a, b}).basis.cols() == d);
}

TEST(an_empty_region_names_its_conflict_though_another_variable_is_unbounded) {
  const Matrix a = (Matrix(3, 2) << 0, -1, 1, 0, -1, 0).finished();
  const Vector b = Eigen::Vector3d(0, 1, -2);
  std::vector<Label> rows;
  try {
    find_interior({a, b});
  } catch (const EmptyRegionError& error) {
    rows = error.rows();
  }
  CHECK((rows == std::vector<Label>{1, 2}));
}

TEST(a_certificate_is_judged_on_the_rows_alone) {
  using detail::Verdict;
  // x - y <= 0, y - x <= 0, y - x <= 1, y - x <= -1 and z <= 0.
  const Matrix a = (Matrix(5, 3) << 1, -1, 0, -1, 1, 0, -1, 1, 0, -1, 1, 0, 0, 0, 1).finished();
  const Vector b = (Vector(5) << 0, 0, 1, -1, 0).finished();
  const detail::LinearSystem system({a, b});
  const auto verdict = [&](Label row, double weight, double of_z = 0) {
    std::vector<detail::Multiplier> sum{{0, 1, false}, {row, weight, false}};
    if (of_z != 0) sum.push_back({4, of_z, false});
    return detail::Certificate(system, sum).verdict();
  };
  CHECK(verdict(1, 1) == Verdict::flat);
  CHECK(verdict(2, 1) == Verdict::has_room);
  CHECK(verdict(3, 1) == Verdict::empty);
  CHECK(verdict(3, 1.000001) == Verdict::unproven);
  CHECK(verdict(0, -1) == Verdict::unproven);
  CHECK(verdict(1, 1, 1e-30) == Verdict::unproven);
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
