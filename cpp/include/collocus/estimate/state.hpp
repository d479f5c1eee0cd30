// What a fit has learned, as plain numbers, so that it can be copied to another process without
// being learned again. The numbers are for the same version of collocus, and are not a file format.
#pragma once

#include <collocus/estimate/fit.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Writes values to a list of numbers, or reads them back from it, by the same calls.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::vector<double> numbers) : numbers_(std::move(numbers)), reading_(true) {}

  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }

  template <class... Values>
  void operator()(Values&... values) {
    (pass(values), ...);
  }

  /// Passes a count, which it returns.
  Index count(Index size) {
    pass(size);
    require(size >= 0 && (!reading_ || size <= length(numbers_)), "the stored fit is damaged");
    return size;
  }

 private:
  template <class T>
  void pass(T& value) {
    if constexpr (std::is_enum_v<T>) {
      auto number = static_cast<int>(value);
      pass(number);
      value = static_cast<T>(number);
    } else if constexpr (std::is_arithmetic_v<T>) {
      if (!reading_) {
        numbers_.push_back(static_cast<double>(value));
        return;
      }
      require(next_ < length(numbers_), "the stored fit is cut short");
      value = static_cast<T>(numbers_[next_++]);
    } else {
      const Index rows = count(value.rows());
      value.resize(rows, count(value.cols()));
      for (Index i = 0; i < value.size(); ++i) pass(value.data()[i]);
    }
  }

  template <class T>
  void pass(std::vector<T>& values) {
    values.resize(count(length(values)));
    for (T& value : values) pass(value);
  }

  std::vector<double> numbers_;
  bool reading_ = false;
  Index next_ = 0;
};

/// All that a member is rebuilt from.
struct MemberState {
  Structure structure;
  Vector parameters, latent, vagueness;
  double freedom = 0, weight = 0, share = 0, fitted = 0;
  Matrix perturbations;

  MemberState() = default;
  explicit MemberState(const Member& m)
      : structure(m.model.structure),
        parameters(m.model.parameters),
        latent(m.runs.latent),
        vagueness(m.runs.vagueness),
        freedom(m.runs.freedom),
        weight(m.weight),
        share(m.share),
        fitted(m.fitted),
        perturbations(m.perturbations) {}

  void pass(Archive& archive) {
    OutputMap& map = structure.output;
    archive(structure.shape, structure.smoothness, structure.logged_inputs, structure.columns);
    archive(map.logarithmic, map.centre, map.scale, map.least_log, map.most_log, map.knee, map.low,
            map.high);
    archive(structure.trend.terms, structure.trend.scales);
    archive(parameters, latent, vagueness, freedom, weight, share, fitted, perturbations);
  }

  [[nodiscard]] Member restored(const Design& design, const Vector& y) const {
    require(latent.size() == y.size() && parameters.size() == Layout(structure).size,
            "the stored fit is of other runs");
    Observations runs(structure, design.runs, y);
    runs.latent = latent;
    runs.vagueness = vagueness;
    runs.freedom = freedom;
    std::optional<Hypothesis> model = stable_model(structure, parameters, runs);
    if (!model)
      throw InputError("the stored fit cannot be rebuilt on this machine; estimate again");
    Member member(std::move(*model), std::move(runs));
    member.weight = weight;
    member.share = share;
    member.fitted = fitted;
    member.perturbations = perturbations;
    return member;
  }
};

/// Passes all of a surrogate but its members.
inline void pass_bare(Archive& archive, Surrogate& surrogate) {
  archive(surrogate.level, surrogate.informed);
  surrogate.effects.resize(archive.count(length(surrogate.effects)));
  for (LevelEffect& effect : surrogate.effects)
    archive(effect.level.coordinate, effect.level.value, effect.size, effect.freedom);
}

inline std::vector<double> state_of(const Fit& fit) {
  Archive archive;
  archive.count(length(fit.blocks));
  for (const Block& block : fit.blocks) {
    Components own = block.components;
    archive(own.scores, own.loadings, own.centre, own.residual);
    for (const Emulator& part : block.parts) {
      for (const Surrogate& surrogate : part) {
        Surrogate bare{{}, surrogate.level, surrogate.informed, surrogate.effects};
        pass_bare(archive, bare);
        archive.count(length(surrogate.members));
        for (const Member& member : surrogate.members) MemberState(member).pass(archive);
      }
    }
  }
  return archive.numbers();
}

/// Gives an `unlearned` fit the state of one that had the same runs and outputs.
inline Fit restore(Fit fit, std::vector<double> state) {
  Archive archive(std::move(state));
  fit.blocks.resize(archive.count(0));
  Index first = 0;
  for (Block& block : fit.blocks) {
    Components& own = block.components;
    archive(own.scores, own.loadings, own.centre, own.residual);
    require(own.scores.rows() == fit.runs->size(), "the stored fit is of other runs");
    block.first = std::exchange(first, first + block.width());
    block.parts.resize(own.scores.cols());
    for (Index c = 0; c < own.scores.cols(); ++c) {
      for (const StratumRuns& stratum : fit.runs->strata) {
        poll();
        Surrogate& surrogate = block.parts[c].emplace_back();
        pass_bare(archive, surrogate);
        Design design = stratum.design;
        const Surrogate* cheap = cheap_surrogate(fit, block.first, length(block.parts[c]) - 1);
        if (cheap != nullptr && stratum.fitted.size() > 0)
          surrogate.cheap = add_cheap_input(design, *cheap);
        for (Index members = archive.count(0); members > 0; --members) {
          MemberState member;
          member.pass(archive);
          surrogate.members.push_back(member.restored(design, own.scores(stratum.fitted, c)));
        }
      }
    }
  }
  require(first == fit.outputs.cols(), "the stored fit is of other outputs");
  assess(fit);
  return fit;
}

}  // namespace collocus::detail
