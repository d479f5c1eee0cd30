// Everything that collocus offers to C++.
#pragma once

#include <collocus/rules/kmeans.hpp>
#include <collocus/rules/pca.hpp>
#include <collocus/rules/random_rows.hpp>
#include <collocus/rules/rsc.hpp>
