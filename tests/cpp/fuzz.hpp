// Seeded, awkward inputs. COLLOCUS_FUZZ multiplies the number of cases, for a longer search.
#pragma once

#include <array>
#include <collocus/core/random.hpp>
#include <cstdlib>
#include <iostream>
#include <limits>

class Fuzz {
 public:
  explicit Fuzz(int seed) : random_(seed) {
    if (cases(1) > 1) std::cerr << "\rseed " << seed << ' ';
  }

  static int cases(int usual) {
    const char* factor = std::getenv("COLLOCUS_FUZZ");
    return factor == nullptr ? usual : usual * std::atoi(factor);
  }

  collocus::Index below(collocus::Index count) { return random_.below(count); }

  /// Small whole numbers, normal numbers, or those with a few extreme or unusable ones among them.
  collocus::Matrix matrix(collocus::Index rows, collocus::Index cols) {
    using Limits = std::numeric_limits<double>;
    const std::array<double, 8> odd{0,
                                    1e-300,
                                    -1e200,
                                    1e30,
                                    1e-9,
                                    Limits::denorm_min(),
                                    Limits::infinity(),
                                    Limits::quiet_NaN()};
    const collocus::Index kind = below(8);
    return collocus::Matrix::NullaryExpr(rows, cols, [&] {
      if (kind < 3) return static_cast<double>(below(5) - 2);
      return kind >= 6 && below(8) == 0 ? odd[below(kind == 6 ? 6 : 8)] : random_.normal();
    });
  }

 private:
  collocus::detail::Random random_;
};
