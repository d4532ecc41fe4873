#pragma once

#include <map>

#include "isoplan/native/kernels/text/match_program.h"

namespace isoplan::native {

// Says which texts have a match, at one look-up for each byte however large the pattern is. It
// reads backward: a state is the set of steps from which the rest of the pattern matches there.
// States are made as texts reach them, so each thread needs an automaton of its own.
class Automaton {
 public:
  explicit Automaton(const MatchProgram& program);

  // False if the pattern has needed too many states, now or before.
  bool test(const Text* texts, size_t rows, Bool* found, Arena& arena);

 private:
  using Index = MatchProgram::Index;
  using Symbol = uint16_t;  // Characters that the pattern cannot tell apart share one.
  using State = uint32_t;   // Where its row of `transitions_` starts.

  enum Role : uint8_t { kOther, kEdgeOfText, kLineBreak, kWordChar };
  struct Meaning {
    Role role;
    std::vector<bool> in_class;
    auto operator<=>(const Meaning&) const = default;
  };
  // The steps that match by taking the next character, and that character's role.
  using Key = std::pair<Role, std::vector<Index>>;

  void find_symbols();
  Symbol symbol_of(char32_t code) const;
  void write_symbols(const TextBatch& batch, Symbol* symbols) const;
  void run(const TextBatch& batch, const Symbol* symbols, State* states);

  State add_state(const Key* key);
  State add_transition(State from, Symbol symbol);
  State find_transition(State from, Symbol symbol);
  const std::vector<Index>& viable_steps(const Key& key, Role before);

  const MatchProgram& program_;
  // For each step, those that lead to it by taking a character, and without.
  std::vector<std::vector<Index>> takers_;
  std::vector<std::vector<Index>> passers_;

  std::vector<Meaning> meanings_;
  std::vector<char32_t> range_starts_;
  std::vector<Symbol> range_symbols_;
  std::vector<Symbol> common_symbols_;  // By code point.
  std::array<Symbol, 256> byte_symbols_{};

  std::map<Key, State> states_;
  std::vector<const Key*> keys_;
  std::vector<State> transitions_;  // Zero where it is not yet known.
  size_t size_ = 0;
  State after_miss_ = 0;  // These two are at the end of a text, and say how the last one came out.
  State after_match_ = 0;
  State matched_ = 0;
  bool gave_up_ = false;

  std::vector<Index> viable_;
  std::vector<bool> is_viable_;
};

}  // namespace isoplan::native
