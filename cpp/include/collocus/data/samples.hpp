// A table of samples, checked and reduced to its distinct rows.
#pragma once

#include <algorithm>
#include <collocus/core/checks.hpp>
#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>
#include <collocus/core/random.hpp>
#include <collocus/core/types.hpp>
#include <cstdint>
#include <vector>

namespace collocus {

inline constexpr Index max_rows = 1'000'000'000;
inline constexpr Index max_columns = 2'000;
inline constexpr Index max_categories = 100;  ///< In one column. Each takes a coordinate.

/// The inputs' distribution, as rows. Only `values` is needed.
struct Samples {
  View values;                    ///< One sample a row.
  View weights{};                 ///< One column: how often each row occurs.
  std::vector<double> periods{};  ///< For each column, its period if it is an angle, else 0.
  Labels strata{};                ///< Each row's regime, numbered from 0.
  /// The columns whose values are categories: names with no order and no distance between them.
  std::vector<Index> categorical{};
};

namespace detail {

/// The distinct rows of positive weight in one stratum. Every method works on this, so weighted
/// rows and repeated rows are the same thing to all of them.
struct Population {
  View values;
  std::vector<double> periods;
  Labels rows;              ///< Where each first occurs in `values`.
  Vector mass;              ///< Sums to 1.
  double total_weight = 0;  ///< In the caller's units; the number of rows if there are no weights.
  double probability = 0;   ///< Of this stratum.
  std::vector<Index> categorical{};

  [[nodiscard]] Index size() const { return rows.size(); }
};

struct EmpiricalMeasure {
  std::vector<Population> strata;  ///< A stratum with no weight is empty.
  Labels member;                   ///< Each row's place in its population; -1 at weight zero.
  std::uint64_t fingerprint = 0;   ///< Changes with any value, weight, period or stratum.
};

inline Label stratum_of(const Labels& strata, Index i) { return strata.size() > 0 ? strata[i] : 0; }

inline double weight_of(const Samples& samples, Index row) {
  return samples.weights.empty() ? 1.0 : samples.weights(row);
}

/// A period or 0 for every column.
inline std::vector<double> periods_of(const Samples& samples) {
  std::vector<double> periods = samples.periods;
  periods.resize(samples.values.cols(), 0.0);
  return periods;
}

inline void check_shapes(const Samples& samples) {
  const Index n = samples.values.rows();
  const Index p = samples.values.cols();
  require(n > 0 && p > 0, "samples: need at least one row and one column, got ", n, " by ", p);
  require(n <= max_rows, "samples: ", n, " rows is above the limit of ", max_rows);
  require(p <= max_columns, "samples: ", p, " columns is above the limit of ", max_columns,
          "; each row should be one sample");
  require(
      samples.weights.cols() == 0 || (samples.weights.rows() == n && samples.weights.cols() == 1),
      "weights: expected one for each of ", n, " rows, got ",
      samples.weights.rows() * samples.weights.cols());
  require(samples.periods.empty() || length(samples.periods) == p,
          "periods: expected one for each of ", p, " columns, got ", samples.periods.size());
  for (const double period : samples.periods) {
    require(is_usable(period) && period >= 0, "periods: must be positive and finite, got ", period);
  }
  for (const Index j : samples.categorical) {
    require(j >= 0 && j < p, "categorical: there is no column ", j, " among ", p);
    require(samples.periods.empty() || samples.periods[j] == 0, "categorical: column ", j,
            " is an angle");
  }
  if (samples.strata.size() == 0) return;
  require(samples.strata.size() == n, "strata: expected a label for each of ", n, " rows, got ",
          samples.strata.size());
  require(samples.strata.minCoeff() >= 0 && samples.strata.maxCoeff() < n,
          "strata: labels must be numbered from 0");
}

inline void check_weights(const View& weights) {
  double total = 0;
  for (Index i = 0; i < weights.rows(); ++i) {
    if (!is_usable(weights(i)) || weights(i) < 0) {
      throw InputError(
          text("weights: row ", i, " has ", weights(i), ", but each must be finite and 0 or more"));
    }
    total += weights(i);
  }
  require(weights.empty() || total > 0, "weights: all are zero");
  require(is_finite(total), "weights: their sum overflows; scale them down");
}

using Hashes = Eigen::Matrix<std::uint64_t, Eigen::Dynamic, 1>;

/// Mixes one more value into a hash. The two zeros count as one value.
inline std::uint64_t mix_value(std::uint64_t hash, double value) {
  hash = (hash ^ (magnitude_bits(value) == 0 ? 0 : bits_of(value))) * golden_ratio_bits;
  return hash ^ (hash >> 32U);
}

/// Hashes each row with its stratum, and checks the values in the same pass.
inline Hashes hash_rows(const Samples& samples) {
  const View values = samples.values;
  Hashes hashes(values.rows());
  const Index faults =
      parallel_sum(values.rows(), block_rows, Index{0}, [&](Index& sum, Index begin, Index size) {
        std::uint64_t largest = 0;
        for (Index i = begin; i < begin + size; ++i) {
          std::uint64_t hash = stratum_of(samples.strata, i);
          for (Index j = 0; j < values.cols(); ++j) {
            largest = std::max(largest, magnitude_bits(values(i, j)));
            hash = mix_value(hash, values(i, j));
          }
          hashes[i] = scramble(hash);
        }
        sum += largest > bits_of(largest_value) ? 1 : 0;
      });
  if (faults > 0) require_usable(values, "samples");
  return hashes;
}

inline bool same_row(const Samples& samples, Index a, Index b) {
  for (Index j = 0; j < samples.values.cols(); ++j) {
    if (samples.values(a, j) != samples.values(b, j)) return false;
  }
  return stratum_of(samples.strata, a) == stratum_of(samples.strata, b);
}

/// For each row, the first row of positive weight that equals it; -1 at weight zero.
inline Labels first_occurrences(const Samples& samples, const Hashes& hashes) {
  constexpr Index rows_per_table = 16'384;  // Keeps each hash table in cache.
  const Index n = hashes.size();
  const Index tables = ceil_div(n, rows_per_table);
  const auto table_of = [&](Index i) {
    return static_cast<Index>(((hashes[i] >> 32U) * tables) >> 32U);
  };
  std::vector<Index> starts(tables + 2, 0);
  for (Index i = 0; i < n; ++i) ++starts[table_of(i) + 2];
  poll();
  for (Index t = 2; t < tables + 2; ++t) starts[t] += starts[t - 1];
  struct Entry {
    std::uint32_t hash;
    Label row;
  };
  Eigen::Matrix<std::uint64_t, Eigen::Dynamic, 1> entries(n);  // Low hash bits, then the row.
  Labels first(n);
  for (Index i = 0; i < n; ++i) {
    poll_at(i);
    entries[starts[table_of(i) + 1]++] = (hashes[i] << 32U) | static_cast<std::uint64_t>(i);
    first[i] = weight_of(samples, i) > 0 ? static_cast<Label>(i) : -1;
  }
  parallel_for(tables, [&](Index t) {
    std::size_t slots = 16;
    while (static_cast<Index>(slots) < 4 * (starts[t + 1] - starts[t])) slots *= 2;
    std::vector<Entry> table(slots, Entry{0, -1});
    for (Index e = starts[t]; e < starts[t + 1]; ++e) {
      const Entry entry{static_cast<std::uint32_t>(entries[e] >> 32U),
                        static_cast<Label>(entries[e] & 0xFFFFFFFFU)};
      if (weight_of(samples, entry.row) == 0) continue;
      std::size_t at = entry.hash & (slots - 1);
      while (table[at].row >= 0 &&
             (table[at].hash != entry.hash || !same_row(samples, table[at].row, entry.row))) {
        at = (at + 1) & (slots - 1);
      }
      if (table[at].row < 0) {
        table[at] = entry;
      } else {
        first[entry.row] = table[at].row;
      }
    }
  });
  return first;
}

inline std::uint64_t fingerprint_of(const Samples& samples, const Hashes& hashes) {
  std::uint64_t sum =
      parallel_sum(hashes.size(), 16 * block_rows, std::uint64_t{0},
                   [&](std::uint64_t& part, Index begin, Index size) {
                     for (Index i = begin; i < begin + size; ++i) {
                       part += scramble(hashes[i] + magnitude_bits(weight_of(samples, i)) +
                                        (static_cast<std::uint64_t>(i) * golden_ratio_bits));
                     }
                   });
  for (Index j = 0; j < length(samples.periods); ++j) {
    if (samples.periods[j] > 0) sum = scramble(sum + j) + bits_of(samples.periods[j]);
  }
  for (const Index j : samples.categorical) sum += scramble(j + 1);
  return sum;
}

/// Checks the samples, and merges equal rows within each stratum.
inline EmpiricalMeasure empirical_measure(const Samples& samples) {
  check_shapes(samples);
  check_weights(samples.weights);
  const Index n = samples.values.rows();
  EmpiricalMeasure measure;
  {
    const Hashes hashes = hash_rows(samples);
    measure.fingerprint = fingerprint_of(samples, hashes);
    measure.member = first_occurrences(samples, hashes);
  }
  std::vector<Label> sizes(samples.strata.size() > 0 ? samples.strata.maxCoeff() + 1 : 1, 0);
  if (sizes.size() == 1) {
    sizes[0] = static_cast<Label>((measure.member.array() == first_labels(n).array()).count());
  } else {
    for (Index i = 0; i < n; ++i) sizes[samples.strata[i]] += measure.member[i] == i ? 1 : 0;
  }
  const std::vector<double> periods = periods_of(samples);
  for (Label& size : sizes) {
    measure.strata.push_back(
        {samples.values, periods, Labels(size), Vector::Zero(size), 0, 0, samples.categorical});
    size = 0;
  }
  for (Index i = 0; i < n; ++i) {
    poll_at(i);
    const Label first = measure.member[i];
    if (first < 0) continue;
    const Label stratum = stratum_of(samples.strata, i);
    Population& population = measure.strata[stratum];
    const Label member = first == i ? sizes[stratum]++ : measure.member[first];
    measure.member[i] = member;
    population.rows[member] = first;
    population.mass[member] += weight_of(samples, i);
  }
  double total = 0;
  for (Population& population : measure.strata) {
    population.total_weight = population.mass.sum();
    // A mass that underflowed to zero would leave its cluster with no mean.
    population.mass = (population.mass / population.total_weight).cwiseMax(1 / largest_value);
    total += population.total_weight;
  }
  for (Population& stratum : measure.strata) stratum.probability = stratum.total_weight / total;
  return measure;
}

/// The distinct rows, whatever their strata.
inline Population pooled_population(Samples samples) {
  samples.strata.resize(0);
  return std::move(empirical_measure(samples).strata[0]);
}

}  // namespace detail
}  // namespace collocus
