#pragma once

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "costmodel/graph/graph.h"

// Turns a decoder's bound forward pass into what runs when it generates text.

namespace graphcost {

// Refuses a pass over a prompt whose self-attention masks padding alone, as an encoder's does.
void RequireCausalMasks(const Graph& graph, int64_t positions);

// Only the prompt's last position chooses a token, so the output layer skips the others.
void ProjectLastPositionOnly(Graph& graph, int64_t positions);

// Makes state of what is computed from other inputs alone than the named ones, such as the keys and
// values of an encoder's output. The first pass keeps it. Returns its bytes.
double KeepWhatTokensDoNotChange(Graph& graph, absl::Span<const std::string_view> token_inputs);

// For a graph that is bound to one token, and whose attention is fused. Each self-attention then
// writes its key and value into a cache that holds `past` earlier positions, and reads all of it.
// Returns the bytes of one position of the whole batch. Refuses a graph that is no decoder.
double AddCaches(Graph& graph, int64_t past);

}  // namespace graphcost
