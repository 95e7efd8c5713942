// The steps of a chain. Each goes once over all genes.
#pragma once

#include "posterior/state.hpp"

namespace causeqtl {

// Screens all variables for each gene's likeliest new parents, so that no matrix of genes by genes
// is held.
void renew_candidates(State& state);

// Gibbs steps: one of a gene's parents, or none, gives way to any candidate, or to none.
void redraw_parents(State& state);

// Metropolis steps: an edge turns round, and the other parents of its ends are dealt out again.
// Unless `exact`, the score alone decides, which leaves a poor start sooner.
void reverse_edges(State& state, bool exact);

// Each regulator's activity is drawn from what its targets say of it. With `hubs`, those of hubs
// may go beyond their mRNA and local variant, or be that of an unknown regulator.
void redraw_activities(State& state, bool hubs);

// A hub may be a stand-in: a target that measures the true regulator better than that one's own
// mRNA does. So its targets are offered to other genes.
void hand_over_hubs(State& state);

}  // namespace causeqtl
