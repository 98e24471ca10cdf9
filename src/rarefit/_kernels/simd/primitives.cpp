// Compiled once per instruction set, with TABLE as that set's name.
#include "distances.hpp"
#include "linear.hpp"
#include "neighbours.hpp"
#include "ranking.hpp"
#include "trees.hpp"

const rarefit::Primitives rarefit::TABLE = {
    LINEAR<float>, LINEAR<double>, DISTANCES, NEIGHBOURS, TREES, keep_largest,
};
