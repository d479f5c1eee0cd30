// One SIMD register of the widest kind that the compiler targets. This is the only file that
// touches Eigen's packet layer.
#pragma once

#include <collocus/core/types.hpp>

namespace collocus::detail {

template <class T>
struct Pack {
  using Raw = typename Eigen::internal::packet_traits<T>::type;
  static constexpr Index size = Eigen::internal::packet_traits<T>::size;
  Raw raw;

  static Pack all(T x) { return {Eigen::internal::pset1<Raw>(x)}; }
  static Pack load(const T* from) { return {Eigen::internal::ploadu<Raw>(from)}; }
  void store(T* to) const { Eigen::internal::pstoreu(to, raw); }
  [[nodiscard]] T sum() const { return Eigen::internal::predux(raw); }
  [[nodiscard]] T largest() const { return Eigen::internal::predux_max(raw); }
  [[nodiscard]] T least() const { return Eigen::internal::predux_min(raw); }

  /// 0, 1, 2, ...
  static Pack lanes() { return {Eigen::internal::plset<Raw>(0)}; }

  friend Pack operator+(Pack a, Pack b) { return {Eigen::internal::padd(a.raw, b.raw)}; }
  friend Pack operator-(Pack a, Pack b) { return {Eigen::internal::psub(a.raw, b.raw)}; }
  friend Pack operator*(Pack a, Pack b) { return {Eigen::internal::pmul(a.raw, b.raw)}; }
  friend Pack operator/(Pack a, Pack b) { return {Eigen::internal::pdiv(a.raw, b.raw)}; }
  friend Pack lesser(Pack a, Pack b) { return {Eigen::internal::pmin(a.raw, b.raw)}; }
  friend Pack greater(Pack a, Pack b) { return {Eigen::internal::pmax(a.raw, b.raw)}; }
  friend Pack square_root(Pack a) { return {Eigen::internal::psqrt(a.raw)}; }

  /// a * b + c.
  friend Pack multiply_add(Pack a, Pack b, Pack c) {
    return {Eigen::internal::pmadd(a.raw, b.raw, c.raw)};
  }

  friend bool any_less(Pack a, Pack b) {
    return Eigen::internal::predux_any(Eigen::internal::pcmp_lt(a.raw, b.raw));
  }

  /// a < b ? yes : no, lane by lane.
  friend Pack if_less(Pack a, Pack b, Pack yes, Pack no) {
    return {Eigen::internal::pselect(Eigen::internal::pcmp_lt(a.raw, b.raw), yes.raw, no.raw)};
  }
};

/// Arrays that the tuned kernels read are padded to a multiple of this many rows: four registers
/// of floats on the widest instruction set.
inline constexpr Index row_padding = 64;

inline Index padded(Index rows) { return ceil_div(rows, row_padding) * row_padding; }

}  // namespace collocus::detail
