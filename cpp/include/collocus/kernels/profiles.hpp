// Correlations as functions of the squared distance, from the smoothest to the roughest.
//
// Each is a standard kernel (Rasmussen and Williams 2006, chapter 4) averaged over a narrow gamma
// law of inverse lengths. That keeps its smoothness and its positive definiteness, and turns its
// exponential into a division and a few products, which is three times faster.
#pragma once

#include <collocus/core/simd.hpp>
#include <cstdint>

namespace collocus::detail {

enum class Smoothness : std::uint8_t { gaussian, matern_5_2, matern_3_2 };

using Doubles = Pack<double>;

struct Correlation {
  Doubles value;
  Doubles slope;  ///< The derivative by the squared distance.
};

/// (1 + r^2 / 64)^-32.
struct GaussianProfile {
  static EIGEN_ALWAYS_INLINE Correlation at(Doubles square) {
    const Doubles one = Doubles::all(1);
    // Beyond this the correlation is under 1e-64, and its products would become subnormal and slow.
    const Doubles base = lesser(square * Doubles::all(1.0 / 64), Doubles::all(100));
    Doubles excess = base;  // The power less 1, which keeps the digits of a small distance.
    for (int doubling = 0; doubling < 5; ++doubling) {
      excess = multiply_add(excess, excess, excess + excess);
    }
    const Doubles value = one / (one + excess);
    return {value, value / multiply_add(base, Doubles::all(-2), Doubles::all(-2))};
  }
};

/// Matern's kernel of order `Halves` / 2, averaged over a gamma law of shape 8.
template <int Halves>
struct MaternProfile {
  static EIGEN_ALWAYS_INLINE Correlation at(Doubles square) {
    constexpr double moment = 8 * 9;  // The gamma law's second moment.
    const Doubles one = Doubles::all(1);
    const Doubles t = square_root(square * Doubles::all(Halves / moment));
    const Doubles u = one / (one + t);
    const Doubles tu = t * u;
    const Doubles u2 = u * u;
    const Doubles u4 = u2 * u2;
    const Doubles u8 = u4 * u4;
    if constexpr (Halves == 3) {
      return {u8 * multiply_add(tu, Doubles::all(8), one), u8 * u2 * Doubles::all(-1.5)};
    } else {
      const Doubles inner = multiply_add(tu, Doubles::all(moment / 3), Doubles::all(8));
      return {u8 * multiply_add(tu, inner, one),
              u8 * u2 * multiply_add(tu, Doubles::all(10), one) * Doubles::all(-5.0 / 6)};
    }
  }
};

/// Calls work(profile), so that its loops are compiled for that one profile.
template <class Work>
void with_profile(Smoothness smoothness, const Work& work) {
  switch (smoothness) {
    case Smoothness::gaussian:
      return work(GaussianProfile{});
    case Smoothness::matern_5_2:
      return work(MaternProfile<5>{});
    case Smoothness::matern_3_2:
      return work(MaternProfile<3>{});
  }
}

}  // namespace collocus::detail
