// The errors that the core throws, and checks of values.
#pragma once

#include <collocus/core/types.hpp>
#include <cstdint>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <string>

namespace collocus {

/// The caller's input is at fault. `column` is the column that the message cites, or -1.
class InputError : public std::invalid_argument {
 public:
  explicit InputError(const std::string& message, Index column = -1)
      : std::invalid_argument(message), column_(column) {}
  [[nodiscard]] Index column() const { return column_; }

 private:
  Index column_;
};

namespace detail {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) throw InputError(text(message...));
}

inline std::uint64_t bits_of(double x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof bits);
  return bits;
}

/// The bits of |x|. They order like |x|, with infinity and then NaN on top, and unlike
/// std::isfinite they stay truthful under -ffast-math.
inline std::uint64_t magnitude_bits(double x) { return bits_of(x) & ~(1ULL << 63U); }

inline constexpr std::uint64_t infinity_bits = 0x7FFULL << 52U;

inline bool is_finite(double x) { return magnitude_bits(x) < infinity_bits; }
inline bool is_nan(double x) { return magnitude_bits(x) > infinity_bits; }

/// Differences of values up to this size cannot overflow.
inline constexpr double largest_value = 1e300;

inline bool is_usable(double x) { return magnitude_bits(x) <= bits_of(largest_value); }

inline std::string describe_unusable(double x) {
  if (is_nan(x)) return "NaN";
  return is_finite(x) ? text(x, ", beyond the limit of ", largest_value, ",") : "infinity";
}

inline void require_usable(const View& values, const char* name) {
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index j = 0; j < values.cols(); ++j) {
      if (is_usable(values(i, j))) continue;
      throw InputError(
          text(name, ": ", describe_unusable(values(i, j)), " in row ", i, ", column ", j), j);
    }
  }
}

}  // namespace detail
}  // namespace collocus
