// The surrogates of a rule's outputs, and all that is asked of them.
#include <collocus/estimate/importance.hpp>
#include <collocus/estimate/state.hpp>
#include <collocus/estimate/table_error.hpp>
#include <collocus/steering/steer.hpp>

#include "convert.hpp"

namespace collocus::bindings {
namespace {

/// A goal for each row of kind, level, output and subtracted output.
std::vector<Goal> goals_from(const View& rows) {
  std::vector<Goal> goals;
  goals.reserve(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) {
    goals.push_back({static_cast<Goal::Kind>(static_cast<int>(rows(i, 0))), rows(i, 1),
                     static_cast<Index>(rows(i, 2)), static_cast<Index>(rows(i, 3))});
  }
  return goals;
}

/// Learns the fit, or rebuilds it from its `state`.
Fit make_fit(py::handle set, py::handle object, View y, View limits,
             const std::vector<Index>& widths, std::shared_ptr<Fit> cheap, View state,
             py::handle report) {
  const Samples samples = samples_from(set);
  const Rule rule = rule_from(object);
  FitOptions options{
      {}, widths, field<double>(object, "noise"), progress_from(report), std::move(cheap)};
  for (Index j = 0; j < limits.rows(); ++j) options.limits.push_back({limits(j, 0), limits(j, 1)});
  return without_gil([&] {
    if (state.empty()) return fit_surrogates(samples, rule, y, options);
    const detail::ProgressScope scope(options.progress);
    return detail::restore(detail::unlearned(detail::gather_runs(samples, rule, options.noise),
                                             y.copy(), options.limits, options.cheap),
                           {&state(0), &state(0) + state.rows()});
  });
}

/// A row for each goal: its value, the ends of its interval, and 1 if it is supported.
RowMatrix answer_goals(const Fit& fit, py::handle set, bool other, View goals, bool trust_constants,
                       py::handle report) {
  const Samples samples = samples_from(set);
  const std::vector<Answer> found = without_gil([&] {
    return answers(fit, samples, goals_from(goals),
                   {trust_constants, other, progress_from(report)});
  });
  RowMatrix result(goals.rows(), 4);
  for (Index i = 0; i < result.rows(); ++i) {
    result.row(i) << found[i].value, found[i].low, found[i].high, found[i].supported ? 1 : 0;
  }
  return result;
}

}  // namespace

void bind_estimate(py::module_& m) {
  m.def("series_error", [](View values, Index blocks) {
    detail::require(values.rows() > 1, "values: expected two or more");
    return detail::series_error(values.rows(), blocks, [&](Index i) { return values(i); });
  });
  py::class_<Fit, std::shared_ptr<Fit>>(m, "Fit", py::module_local())
      .def(py::init(&make_fit))
      .def_readonly("noise", &Fit::noise)
      .def_readonly("quality", &Fit::quality)
      .def("varies",
           [](const Fit& fit) {
             return Eigen::ArrayX<bool>::NullaryExpr(fit.outputs.cols(),
                                                     [&](Index j) { return fit.varies(j); })
                 .eval();
           })
      .def("state",
           [](const Fit& fit) {
             const std::vector<double> state = detail::state_of(fit);
             return Vector(Eigen::Map<const Vector>(state.data(), detail::length(state)));
           })
      .def("left_out", &left_out)
      .def("predict_range",
           [](const Fit& fit, View x, const Labels& strata, Index output, py::handle report) {
             return without_gil(
                 [&] { return predict_range(fit, x, output, strata, progress_from(report)); });
           })
      .def("answers", &answer_goals)
      .def("refine",
           [](const Fit& fit, py::handle set, bool other, Index extra, View goals,
              py::handle report) {
             const Samples samples = samples_from(set);
             return to_dict(without_gil([&] {
               return refine(fit, samples,
                             {extra, goals_from(goals), other, progress_from(report)});
             }));
           })
      .def("table_error",
           [](const Fit& fit, py::handle set, bool other, const std::vector<Index>& outputs,
              const Vector& orders, py::handle report) {
             const Samples samples = samples_from(set);
             const auto blocks = field<Index>(set, "blocks");
             return without_gil([&] {
               return table_error(fit, samples, progress_from(report),
                                  {outputs, orders, blocks, other});
             });
           })
      .def("importances",
           [](const Fit& fit, py::handle set, bool other, const Labels& groups,
              const std::vector<Index>& outputs, bool intervals, py::handle report) {
             const Samples samples = samples_from(set);
             const Importances found = without_gil([&] {
               return importances(fit, samples,
                                  {groups, outputs, intervals, other, progress_from(report)});
             });
             return py::make_tuple(found.shares, found.low, found.high, found.unexplained);
           })
      .def("predict", [](const Fit& fit, View x, const Labels& strata,
                         const std::vector<Index>& outputs, py::handle report) {
        return without_gil([&] { return predict(fit, x, strata, progress_from(report), outputs); });
      });
}

}  // namespace collocus::bindings
