#include <collocus/estimate/estimate.hpp>
#include <collocus/estimate/importance.hpp>
#include <collocus/estimate/table_error.hpp>
#include <collocus/quadrature/preview.hpp>
#include <collocus/steering/steer.hpp>

#include "check.hpp"
#include "fuzz.hpp"

using namespace collocus;

TEST(the_kernel_rule_integrates_within_its_error_bar) {
  detail::Random random(1);
  const Matrix x = Matrix::NullaryExpr(1500, 2, [&] { return random.uniform(); });
  const Rule first = kernel_rule({x}, {{12}});
  const Rule rule = replace({x}, refine({x}, first, {{8}}), {15});
  CHECK(rule.nodes.topRows(12) == first.nodes && rule.nodes.rows() == 20);
  const Vector y = rule.nodes.rowwise().sum().array().exp();
  const Estimate found = estimate({x}, rule, y);
  CHECK(std::abs(found.mean[0] - x.rowwise().sum().array().exp().mean()) < found.error[0]);
  CHECK(found.error[0] < 1e-3 && std::abs(importance(found, {x})(0) - 0.5) < 0.05);
}

TEST(a_coreset_solves_for_landmarks_that_coincide_and_refuses_what_is_no_kernel) {
  Matrix gram = Matrix::Constant(2, 2, 1 + 1e-13);
  gram.diagonal().setOnes();
  CHECK((gram * detail::Coreset::solve_gram(gram, Vector::Ones(2)) - Vector::Ones(2)).norm() <
        1e-6);
  gram(0, 1) = gram(1, 0) = 2;
  CHECK(throws<std::runtime_error>([&] { detail::Coreset::solve_gram(gram, Vector::Ones(2)); }));
}

TEST(steering_finds_the_worst_row) {
  detail::Random random(2);
  const Matrix x = Matrix::NullaryExpr(400, 2, [&] { return random.normal(); });
  const Vector y = (x.col(0).array() / 2).exp() * (2 + x.col(1).array().sin());
  Rule rule = kernel_rule({x}, {{10}});
  rule = refine(fit_surrogates({x}, rule, Vector(y(rule.rows))), {x}, {4, {goals::maximum()}});
  CHECK(y(rule.rows).maxCoeff() == y.maxCoeff());
}

TEST(any_table_gives_a_rule_and_an_estimate_or_an_input_error) {
  Index built = 0;
  for (int seed = 0; seed < Fuzz::cases(14); ++seed) {
    Fuzz fuzz(seed);
    const Matrix x = fuzz.matrix(1 + fuzz.below(40), 1 + fuzz.below(3));
    const Matrix weights = fuzz.matrix(x.rows(), 1).cwiseAbs();
    Samples samples{x, fuzz.below(2) == 0 ? View(weights) : View()};
    if (fuzz.below(3) == 0) samples.periods.assign(x.cols(), 3.0);
    if (fuzz.below(3) == 0)
      samples.strata =
          Labels::NullaryExpr(x.rows(), [&] { return static_cast<Label>(fuzz.below(3)); });
    try {
      Rule rule = kernel_rule(samples, {{1 + fuzz.below(14)}});
      rule = refine(samples, rule, {{fuzz.below(3)}});
      CHECK(rule.weights.minCoeff() >= 0 && std::abs(rule.weights.sum() - 1) < 1e-9);
      CHECK(detail::is_finite(preview(samples, rule).beyond));
      const Estimate found = estimate(samples, rule, fuzz.matrix(rule.weights.size(), 2));
      CHECK(found.error.minCoeff() >= 0 && !detail::is_nan(found.error.sum()));
      CHECK(!detail::is_nan(
          quantiles(found, samples, Vector::Constant(1, 0.5)).values.cwiseAbs().sum()));
      CHECK(detail::is_finite(importance(found, samples).sum()) &&
            table_error(found, samples).size() == 2);
      const Goal goal = fuzz.below(2) == 0 ? goals::maximum(1) : goals::difference(0, 1);
      const Answer asked = answer(found, samples, goal);
      CHECK(asked.low <= asked.value && asked.value <= asked.high);
      const Rule steered = refine(found, samples, {2, {goal}});
      CHECK(steered.nodes.topRows(rule.nodes.rows()) == rule.nodes &&
            std::abs(steered.weights.sum() - 1) < 1e-9);
      ++built;
      CHECK(replace(samples, rule, {0}).nodes.rows() == rule.nodes.rows());
    } catch (const InputError&) {  // A clear refusal is a right answer too.
    }
  }
  CHECK(built > 3);
}
