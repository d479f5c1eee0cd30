// Progress reports and cancelling.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <utility>

namespace collocus {

/// Told the current stage and how much of it is done (0 to 1), about 20 times a second and only on
/// the thread that made the call. Returning false cancels the call.
using Progress = std::function<bool(const char* stage, double done)>;

/// Thrown when a Progress callback returns false.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

namespace detail {

/// Connects this thread's loops to a callback while it lives, so that inner loops can be cancelled
/// without passing the callback down.
class ProgressScope {
 public:
  explicit ProgressScope(Progress callback) : callback_(std::move(callback)), outer_(current()) {
    if (callback_) current() = this;
  }
  ~ProgressScope() { current() = outer_; }
  ProgressScope(const ProgressScope&) = delete;
  ProgressScope(ProgressScope&&) = delete;
  ProgressScope& operator=(const ProgressScope&) = delete;
  ProgressScope& operator=(ProgressScope&&) = delete;

  /// While set, poll() on this thread throws once the flag is raised. It stops long tasks when
  /// another thread has failed or been cancelled.
  static const std::atomic<bool>*& abandoned() {
    static thread_local const std::atomic<bool>* flag = nullptr;
    return flag;
  }

  static void poll() {
    if (abandoned() != nullptr && *abandoned()) throw Cancelled();
    ProgressScope* scope = current();
    if (scope == nullptr || Clock::now() < scope->due_) return;
    if (!scope->callback_(scope->stage_, scope->done_)) throw Cancelled();
    scope->due_ = Clock::now() + interval;
  }

  static void report(const char* stage, double done) {
    if (current() != nullptr) {
      current()->stage_ = stage;
      current()->done_ = done;
    }
    poll();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{50};

  static ProgressScope*& current() {
    static thread_local ProgressScope* scope = nullptr;
    return scope;
  }

  Progress callback_;
  ProgressScope* outer_;
  Clock::time_point due_;
  const char* stage_ = "preparing";
  double done_ = 0;
};

/// Gives the caller a chance to cancel.
inline void poll() { ProgressScope::poll(); }

/// The same, once in a million turns of a tight loop.
inline void poll_at(std::ptrdiff_t turn) {
  if (turn % 1'000'000 == 0) poll();
}

template <class Count, class Total>
void report(const char* stage, Count done, Total total) {
  ProgressScope::report(stage, static_cast<double>(done) / static_cast<double>(total));
}

}  // namespace detail
}  // namespace collocus
