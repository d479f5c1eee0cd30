// The few lines that the C++ tests need of a test framework.
#pragma once

#include <collocus/core/checks.hpp>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

inline std::vector<std::pair<const char*, void (*)()>>& all_tests() {
  static std::vector<std::pair<const char*, void (*)()>> tests;
  return tests;
}

#define TEST(name)                                                                \
  static void name();                                                             \
  static const bool name##_added = (all_tests().emplace_back(#name, name), true); \
  static void name()

#define CHECK(condition) \
  if (!(condition))      \
  throw std::runtime_error(collocus::detail::text("line ", __LINE__, ": " #condition))

/// Whether work() throws an Error whose message holds `part`.
template <class Error = collocus::InputError>
bool throws(const std::function<void()>& work, const std::string& part = "") {
  try {
    work();
  } catch (const Error& error) {
    return std::string(error.what()).find(part) != std::string::npos;
  }
  return false;
}

#ifdef _OPENMP
#include <omp.h>
inline void use_threads(int count) { omp_set_num_threads(count); }
#else
inline void use_threads(int) {}
#endif
