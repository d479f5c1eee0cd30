// All threading. Work is cut into pieces whose bounds do not depend on the number of threads, and
// sums are taken in piece order, so results are the same bits on any number of threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <collocus/core/progress.hpp>
#include <collocus/core/types.hpp>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

namespace collocus {
namespace detail {

#if defined(_OPENMP) && !defined(_WIN32)
// libgomp's pool does not survive a fork, and a child that waits for it hangs. The handler is
// registered at load time because another library may be the one that starts the pool.
inline std::atomic<bool> forked{false};
inline const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#else
inline constexpr bool forked = false;
#endif

}  // namespace detail

/// The threads that the next call will use: OpenMP's current limit, or one in a forked child.
inline int thread_count() {
#ifdef _OPENMP
  return detail::forked || omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
#else
  return 1;
#endif
}

namespace detail {

inline int thread_number() {
#ifdef _OPENMP
  return omp_get_thread_num();
#else
  return 0;
#endif
}

/// Runs task(0), ..., task(count - 1), and rethrows the first exception that any of them throws.
template <class Task>
void parallel_for(Index count, const Task& task, bool worth_threads = true) {
  if (count < 2 || !worth_threads || thread_count() < 2) {
    for (Index i = 0; i < count; ++i) {
      if (worth_threads) poll();
      task(i);
    }
    return;
  }
  std::exception_ptr failure;
  std::atomic<bool> failed{false};
  // Each thread starts on its own share, so repeated loops find their data in its cache, and then
  // helps with the shares of the others.
  struct alignas(64) Share {
    std::atomic<Index> taken{0};
  };
  std::vector<Share> shares(thread_count());
  std::atomic<int> busy{0};
  const auto work = [&] {
    for (Index turn = 0; turn < length(shares); ++turn) {
      const Index s = (thread_number() + turn) % length(shares);
      const Index begin = count * s / length(shares);
      const Index end = count * (s + 1) / length(shares);
      for (Index i = begin + shares[s].taken++; i < end; i = begin + shares[s].taken++) {
        poll();
        task(i);
      }
    }
  };
  const auto guarded = [&](const auto& part) {
    try {
      part();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
#ifdef _OPENMP
#pragma omp parallel
#endif
  {
    const std::atomic<bool>* outer = std::exchange(ProgressScope::abandoned(), &failed);
    ++busy;
    guarded(work);
    --busy;
    // Only the calling thread can hear a cancel, so it keeps listening until the others are done.
    if (thread_number() == 0) {
      guarded([&] {
        for (; busy > 0; std::this_thread::yield()) poll();
      });
    }
    ProgressScope::abandoned() = outer;
  }
  if (failure) std::rethrow_exception(failure);
}

/// Runs task(begin, size) over blocks that cover [0, count).
template <class Task>
void parallel_blocks(Index count, Index block, const Task& task, bool worth_threads = true) {
  parallel_for(
      ceil_div(count, block),
      [&](Index b) { task(b * block, std::min(block, count - (b * block))); }, worth_threads);
}

/// Folds task(sum, begin, size) over blocks that cover [0, count). Runs of blocks share a partial
/// sum, which bounds the memory; join(total, partial) then adds those in order.
template <class Sum, class Task, class Join>
Sum parallel_fold(Index count, Index block, const Sum& zero, const Task& task, const Join& join) {
  constexpr Index most_partial_sums = 32;
  const Index run = std::max<Index>(2, ceil_div(ceil_div(count, block), most_partial_sums)) * block;
  std::vector<Sum> partial(std::max<Index>(1, ceil_div(count, run)), zero);
  parallel_blocks(count, run, [&](Index first, Index size) {
    Sum sum = zero;  // Local, so that threads do not share cache lines.
    for (Index begin = first; begin < first + size; begin += block) {
      poll();
      task(sum, begin, std::min(block, first + size - begin));
    }
    partial[first / run] = std::move(sum);
  });
  for (Index i = 1; i < length(partial); ++i) join(partial[0], partial[i]);
  return std::move(partial[0]);
}

template <class Sum, class Task>
Sum parallel_sum(Index count, Index block, const Sum& zero, const Task& task) {
  return parallel_fold(count, block, zero, task,
                       [](Sum& total, const Sum& part) { total += part; });
}

}  // namespace detail
}  // namespace collocus
