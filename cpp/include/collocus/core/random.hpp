// Random streams that are the same with every standard library.
#pragma once

#include <array>
#include <cmath>
#include <collocus/core/types.hpp>
#include <cstdint>

namespace collocus::detail {

inline constexpr std::uint64_t golden_ratio_bits = 0x9E3779B97F4A7C15ULL;

/// The output function of SplitMix64 (Steele, Lea and Flood 2014): a bijection that scatters bits.
inline std::uint64_t scramble(std::uint64_t z) {
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31U);
}

/// SplitMix64. A stream is keyed by a seed and a chain or restart number, never by a thread.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(scramble(scramble(seed + golden_ratio_bits) + stream)) {}

  std::uint64_t bits() { return scramble(state_ += golden_ratio_bits); }

  /// Uniform, strictly between 0 and 1.
  double uniform() {
    return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12U)) + 0.5) * 0x1p-52;
  }

  /// Uniform on 0, ..., count - 1.
  Index below(Index count) { return static_cast<Index>(uniform() * real(count)); }

  /// Standard normal, by the Box-Muller transform.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const double angle = 2 * pi * uniform();
    spare_ = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

  template <class Items>
  void shuffle(Items& items) {
    for (Index i = length(items) - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }

 private:
  std::uint64_t state_;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace collocus::detail
