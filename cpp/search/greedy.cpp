#include "search/greedy.hpp"

#include <unordered_map>

#include "common/random.hpp"

namespace causeqtl {
namespace {

struct Move {
  int source, target;
  bool reverse;  // otherwise the edge is added if absent, and removed if present

  void apply(Graph& graph) const {
    graph[target] ^= only(source);
    if (reverse) graph[source] |= only(target);
  }
};

NodeSet connected_nodes(const Graph& graph) {
  NodeSet nodes = 0;
  for (int node = 0; node < static_cast<int>(graph.size()); ++node) {
    if (graph[node]) nodes |= graph[node] | only(node);
  }
  return nodes;
}

class Climber {
 public:
  Climber(const MixedTable& table, const Prior& prior, const Constraints& constraints,
          int most_connected, const Control& control)
      : table_(table),
        prior_(prior),
        constraints_(constraints),
        most_connected_(most_connected),
        control_(control) {}

  Fixed score(const Graph& graph) {
    Fixed sum = 0;
    for (int node = 0; node < table_.node_count(); ++node) sum += family(node, graph[node]);
    return sum;
  }

  std::vector<Move> legal_moves(const Graph& graph) const {
    const int nodes = table_.node_count();
    const NodeSet connected = connected_nodes(graph);
    std::vector<Move> moves;
    for (int source = 0; source < nodes; ++source) {
      const NodeSet upstream = with_ancestors(graph, only(source));
      for (int target = 0; target < nodes; ++target) {
        if (!(graph[target] & only(source))) {
          const int size = __builtin_popcountll(connected | only(source) | only(target));
          if ((constraints_.allowed[target] & only(source)) && !(upstream & only(target)) &&
              size <= most_connected_) {
            moves.push_back({source, target, false});
          }
        } else if (!(constraints_.required[target] & only(source))) {
          moves.push_back({source, target, false});
          if ((constraints_.allowed[source] & only(target)) &&
              !(with_ancestors(graph, graph[target] ^ only(source)) & only(source))) {
            moves.push_back({source, target, true});
          }
        }
      }
    }
    return moves;
  }

  void climb(Graph& graph) {
    const bool limited = most_connected_ < table_.node_count();
    while (!limited || __builtin_popcountll(connected_nodes(graph)) < most_connected_) {
      Fixed best_gain = 0;
      Move best{};
      for (const Move& move : legal_moves(graph)) {
        Fixed gain = toggle_gain(graph, move.source, move.target);
        if (move.reverse) gain += toggle_gain(graph, move.target, move.source);
        if (gain > best_gain) best_gain = gain, best = move;
      }
      if (best_gain == 0) return;
      best.apply(graph);
    }
  }

 private:
  Fixed toggle_gain(const Graph& graph, int source, int target) {
    return family(target, graph[target] ^ only(source)) - family(target, graph[target]);
  }

  Fixed family(int node, NodeSet parents) { return set(parents | only(node)) - set(parents); }

  Fixed set(NodeSet nodes) {
    const auto [entry, is_new] = known_.try_emplace(nodes);
    if (is_new) {
      control_.stop_if_cancelled();
      std::vector<int> members;
      for (; nodes; nodes &= nodes - 1) members.push_back(__builtin_ctzll(nodes));
      entry->second = to_fixed(set_score(table_, prior_, members));
    }
    return entry->second;
  }

  const MixedTable& table_;
  const Prior& prior_;
  const Constraints& constraints_;
  int most_connected_;
  const Control& control_;
  std::unordered_map<NodeSet, Fixed> known_;
};

}  // namespace

Graph hill_climb(const MixedTable& table, const Prior& prior, const Constraints& constraints,
                 const Climb& climb, Control& control) {
  Climber climber(table, prior, constraints, climb.most_connected, control);
  Random random(climb.seed);
  Graph best = constraints.required;
  climber.climb(best);
  control.expect(climb.restarts);
  for (int restart = 0; restart < climb.restarts; ++restart) {
    control.stop_if_cancelled();
    Graph graph = best;
    for (int step = 0; step < 2 * table.node_count(); ++step) {
      // Most legal moves add an edge; prefer the others, which undo what the last climb chose.
      std::vector<Move> moves = climber.legal_moves(graph), undoing;
      for (const Move& move : moves) {
        if (graph[move.target] & only(move.source)) undoing.push_back(move);
      }
      if (!undoing.empty() && random.below(3) > 0) moves = undoing;
      if (!moves.empty()) moves[random.below(moves.size())].apply(graph);
    }
    climber.climb(graph);
    if (climber.score(graph) > climber.score(best)) best = graph;
    control.advance();
  }
  return best;
}

}  // namespace causeqtl
