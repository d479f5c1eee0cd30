// Everything that collocus offers to C++.
#pragma once

#include <collocus/estimate/distribution.hpp>
#include <collocus/estimate/estimate.hpp>
#include <collocus/estimate/shapley.hpp>
#include <collocus/estimate/table_error.hpp>
#include <collocus/rules/kernel.hpp>
#include <collocus/rules/kmeans.hpp>
#include <collocus/rules/pca.hpp>
#include <collocus/rules/preview.hpp>
#include <collocus/rules/random_rows.hpp>
#include <collocus/rules/refine.hpp>
#include <collocus/rules/reweight.hpp>
#include <collocus/rules/rsc.hpp>
#include <collocus/walks/sample_feasible.hpp>
#include <collocus/walks/sample_polytope.hpp>
