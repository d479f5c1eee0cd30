#include <collocus/clustering/kmeans.hpp>
#include <collocus/clustering/pca.hpp>
#include <collocus/clustering/random_rows.hpp>
#include <collocus/clustering/rsc.hpp>
#include <limits>

#include "check.hpp"
#include "fuzz.hpp"

using namespace collocus;

namespace {

Matrix skewed_table(Index n, Index p) {
  detail::Random random(7);
  Matrix x = Matrix::NullaryExpr(n, p, [&] { return random.normal(); });
  x.col(p - 1) += x.col(0).cwiseAbs2();
  return x;
}

template <class Options>
Options with_k(Index k) {
  Options options;
  options.k = k;
  return options;
}

std::vector<Rule> mean_keeping_rules(const Samples& samples, Index k) {
  auto kmeans = with_k<KMeansOptions>(k);
  kmeans.restarts = 3;
  return {pca_rule(samples, with_k<PcaOptions>(k)), rsc_rule(samples, with_k<RscOptions>(k)),
          kmeans_rule(samples, kmeans)};
}

}  // namespace

TEST(rules_keep_the_mean_on_awkward_shapes) {
  for (const Index n : {1, 2, 31, 64, 65, 513, 4500}) {
    for (const Index p : {1, 2, 7}) {
      const Matrix x = skewed_table(n, p);
      for (const Rule& rule : mean_keeping_rules({x}, 9)) {
        CHECK(rule.nodes.rows() == std::min<Index>(n, 9));
        CHECK((mean(rule.weights, rule.nodes).transpose() - x.colwise().mean()).norm() < 1e-12);
      }
    }
  }
}

TEST(threads_and_memory_order_change_no_bit) {
  const Matrix x = skewed_table(9000, 3);
  const RowMatrix by_row = x;
  use_threads(1);
  const std::vector<Rule> one = mean_keeping_rules({x}, 12);
  use_threads(3);
  const std::vector<Rule> three = mean_keeping_rules({View(by_row.data(), 9000, 3)}, 12);
  use_threads(2);
  for (std::size_t i = 0; i < one.size(); ++i) {
    CHECK(one[i].nodes == three[i].nodes && one[i].weights == three[i].weights);
  }
}

TEST(weights_angles_and_strata_work_together) {
  Matrix x(6, 1);
  x << 350, 10, 180, 100, 110, 120;
  Vector weights(6);
  weights << 1, 1, 0, 2, 2, 2;
  Labels strata(6);
  strata << 0, 0, 0, 2, 2, 2;
  const Rule rule = pca_rule({x, weights, {360.0}, strata}, with_k<PcaOptions>(2));
  CHECK(std::abs(std::remainder(rule.nodes(0), 360)) < 1e-9 &&
        std::abs(rule.nodes(1) - 110) < 1e-9);
  CHECK(rule.weights[0] == 0.25 && rule.strata[1] == 2 && rule.labels[2] == -1);
}

TEST(random_rows_are_rows) {
  const Matrix x = skewed_table(700, 2);
  const Rule rule = random_rule({x}, {20});
  CHECK(rule.nodes == View(x).take(rule.rows) && rule.rows.size() == 20);
}

TEST(the_core_checks_its_input) {
  Matrix x = skewed_table(2000, 2);
  CHECK(throws([&] { random_rule({x}, {0}); }, "k:"));
  CHECK(throws([&] { random_rule({x, x}, {2}); }, "weights:"));
  x(1500, 1) = std::numeric_limits<double>::quiet_NaN();
  CHECK(throws([&] { random_rule({x}, {2}); }, "NaN in row 1500, column 1"));
}

TEST(a_callback_cancels) {
  const Matrix x = skewed_table(5000, 2);
  auto options = with_k<KMeansOptions>(20);
  options.progress = [](const char*, double) { return false; };
  CHECK(throws<Cancelled>([&] { kmeans_rule({x}, options); }));
}

TEST(any_table_gives_clusters_or_an_input_error) {
  Index built = 0;
  for (int seed = 0; seed < Fuzz::cases(100); ++seed) {
    Fuzz fuzz(seed);
    // A few tables are long enough for subsamples and shortlists, and a few are wide.
    const bool is_long = seed % 50 == 1;
    const Matrix x =
        fuzz.matrix(is_long ? 7'000 : 1 + fuzz.below(80), 1 + fuzz.below(seed % 10 == 0 ? 40 : 4));
    const Matrix weights = fuzz.matrix(x.rows(), 1).cwiseAbs();
    try {
      for (const Rule& rule : mean_keeping_rules({x, weights}, is_long ? 70 : 1 + fuzz.below(12))) {
        CHECK(detail::is_finite(rule.nodes.sum()) && std::abs(rule.weights.sum() - 1) < 1e-12);
      }
      ++built;
    } catch (const InputError&) {  // A clear refusal is a right answer too.
    }
  }
  CHECK(built > 50);
}
