#include "isoplan/native/kernels/text/automaton.h"

#include "isoplan/expr/text/utf8.h"
#include "isoplan/native/kernels/text/parts.h"

namespace isoplan::native {
namespace {

using Kind = RegexNode::Kind;
using Op = MatchProgram::Step::Op;

// The symbols that stand for no character.
enum : uint16_t { kSeparator, kContinuation, kBadByte };

constexpr size_t kMostSymbols = 1'024;
constexpr size_t kMostEntries = size_t{4} << 20;  // Of transitions and sets together.
constexpr char32_t kCommonCodes = 0x800;

}  // namespace

Automaton::Automaton(const MatchProgram& program)
    : program_(program),
      takers_(program.steps.size()),
      passers_(program.steps.size()),
      is_viable_(program.steps.size()) {
  for (Index index = 0; index < program.steps.size(); ++index) {
    const MatchProgram::Step& step = program.steps[index];
    for (const Index way : step.ways) passers_[way].push_back(index);
    if (step.next != MatchProgram::kNone) {
      (step.op == Op::One ? takers_ : passers_)[step.next].push_back(index);
    }
    if (step.op == Op::Run) {
      takers_[step.max == RegexNode::kUnbounded ? index : step.shorter].push_back(index);
    }
  }
  find_symbols();
  static const Key at_end{kEdgeOfText, {}};
  add_state(nullptr);
  after_miss_ = add_state(&at_end);
  after_match_ = add_state(&at_end);
  matched_ = add_state(nullptr);
  std::fill_n(transitions_.begin() + matched_, meanings_.size(), matched_);
  transitions_[matched_ + kSeparator] = after_match_;
}

void Automaton::find_symbols() {
  const std::vector<CodePoints>& classes = program_.classes.members();
  range_starts_ = {0, '\n', '\n' + 1};
  for (const CodePoints& members : classes) {
    for (const auto& [first, last] : members.ranges()) {
      range_starts_.insert(range_starts_.end(), {first, last + 1});
    }
  }
  std::ranges::sort(range_starts_);
  range_starts_.erase(std::unique(range_starts_.begin(), range_starts_.end()), range_starts_.end());

  meanings_.assign(kBadByte + 1, {kOther, std::vector<bool>(classes.size())});
  meanings_[kSeparator].role = kEdgeOfText;
  std::map<Meaning, Symbol> known;
  for (const char32_t code : range_starts_) {
    Meaning meaning{code == '\n' ? kLineBreak : kOther, {}};
    for (const CodePoints& members : classes) meaning.in_class.push_back(members.contains(code));
    if (program_.word_chars != MatchProgram::kNone && meaning.in_class[program_.word_chars]) {
      meaning.role = kWordChar;
    }
    const auto [entry, is_new] = known.try_emplace(meaning, meanings_.size());
    if (is_new) meanings_.push_back(meaning);
    range_symbols_.push_back(entry->second);
    gave_up_ = meanings_.size() > kMostSymbols;
    if (gave_up_) return;
  }
  for (char32_t code = 0; code < kCommonCodes; ++code) common_symbols_.push_back(symbol_of(code));
  std::copy_n(common_symbols_.begin(), 0x80, byte_symbols_.begin());
  std::fill_n(byte_symbols_.begin() + 0x80, 0x40, kContinuation);
  std::fill_n(byte_symbols_.begin() + 0xC0, 0x40, kBadByte);
}

inline Automaton::Symbol Automaton::symbol_of(char32_t code) const {
  if (code < common_symbols_.size()) return common_symbols_[code];
  return range_symbols_[std::ranges::upper_bound(range_starts_, code) - range_starts_.begin() - 1];
}

Automaton::State Automaton::add_state(const Key* key) {
  const auto state = static_cast<State>(transitions_.size());
  keys_.push_back(key);
  transitions_.resize(state + meanings_.size());
  transitions_[state + kContinuation] = state;
  size_ += meanings_.size() + (key ? key->second.size() : 0);
  gave_up_ |= size_ > kMostEntries;
  return state;
}

// All steps that match from a position, once the character before it is known.
const std::vector<Automaton::Index>& Automaton::viable_steps(const Key& key, Role before) {
  const auto holds = [before, after = key.first](Kind check) {
    const Role side = check == Kind::TextStart || check == Kind::LineStart ? before : after;
    if (check == Kind::TextStart || check == Kind::TextEnd) return side == kEdgeOfText;
    if (check == Kind::LineStart || check == Kind::LineEnd) {
      return side == kEdgeOfText || side == kLineBreak;
    }
    return ((before == kWordChar) != (after == kWordChar)) == (check == Kind::WordEdge);
  };
  for (const Index index : viable_) is_viable_[index] = false;
  viable_ = key.second;
  viable_.push_back(MatchProgram::kAccept);
  for (const Index index : viable_) is_viable_[index] = true;
  for (size_t i = 0; i < viable_.size(); ++i) {
    for (const Index index : passers_[viable_[i]]) {
      const MatchProgram::Step& step = program_.steps[index];
      if (is_viable_[index] || (step.op == Op::Check && !holds(step.check))) continue;
      is_viable_[index] = true;
      viable_.push_back(index);
    }
  }
  return viable_;
}

Automaton::State Automaton::find_transition(State from, Symbol symbol) {
  const Meaning& meaning = meanings_[symbol];
  const std::vector<Index>& viable = viable_steps(*keys_[from / meanings_.size()], meaning.role);
  if (is_viable_[program_.start]) return symbol == kSeparator ? after_match_ : matched_;
  if (symbol == kSeparator) return after_miss_;
  Key key{meaning.role, {}};
  for (const Index next : viable) {
    for (const Index index : takers_[next]) {
      if (meaning.in_class[program_.steps[index].chars]) key.second.push_back(index);
    }
  }
  std::ranges::sort(key.second);
  const auto [entry, is_new] = states_.try_emplace(std::move(key));
  if (is_new) entry->second = add_state(&entry->first);
  return entry->second;
}

[[gnu::noinline]] Automaton::State Automaton::add_transition(State from, Symbol symbol) {
  if (gave_up_) return matched_;
  const State to = find_transition(from, symbol);
  return transitions_[from + symbol] = to;
}

void Automaton::write_symbols(const TextBatch& batch, Symbol* __restrict symbols) const {
  const char* bytes = batch.bytes();
  const size_t size = batch.end_of(batch.end_row() - 1);
#pragma GCC unroll 8
  for (size_t at = 0; at < size; ++at) symbols[at] = byte_symbols_[static_cast<uint8_t>(bytes[at])];
  for (size_t i = 0; i < (size + 63) / 64 && !batch.is_ascii(); ++i) {
    const Marks* continuations = batch.continuations() + i;
    for (Marks left = later(continuations, 1) & ~*continuations; left != 0; left &= left - 1) {
      const size_t position = 64 * i + std::countr_zero(left);
      const char* at = bytes + position;
      if (position < size) symbols[position] = symbol_of(utf8::decode(at));
    }
  }
  for (size_t row = batch.first_row(); row < batch.end_row(); ++row) {
    symbols[batch.start_of(row) - 1] = kSeparator;
  }
}

// Each look-up waits for the one before it, so several stretches of rows are read in turn.
void Automaton::run(const TextBatch& batch, const Symbol* symbols, State* states) {
  constexpr size_t kLanes = 6;
  const State* transitions = transitions_.data();
  const auto advance = [&](State& state, size_t at) {
    State next = transitions[state + symbols[at]];
    if (next == 0) [[unlikely]] {
      next = add_transition(state, symbols[at]);
      transitions = transitions_.data();
    }
    states[at] = state = next;
  };
  size_t edges[kLanes + 1];
  size_t shortest = SIZE_MAX;
  for (size_t lane = 0, rows = batch.end_row() - batch.first_row(); lane <= kLanes; ++lane) {
    edges[lane] = batch.start_of(batch.first_row() + rows * lane / kLanes) - 1;
    if (lane > 0) shortest = std::min(shortest, edges[lane] - edges[lane - 1]);
  }
  State lanes[kLanes];
  std::fill_n(lanes, kLanes, after_miss_);
  for (size_t done = 1; done <= shortest; ++done) {
#pragma GCC unroll 6
    for (size_t lane = 0; lane < kLanes; ++lane) advance(lanes[lane], edges[lane + 1] - done);
  }
  for (size_t lane = 0; lane < kLanes; ++lane) {
    State state = lanes[lane];
    for (size_t at = edges[lane + 1] - shortest; at-- > edges[lane];) advance(state, at);
  }
}

bool Automaton::test(const Text* texts, size_t rows, Bool* found, Arena& arena) {
  TextBatch batch(texts, rows, 0, arena);
  auto* symbols = arena.allocate<Symbol>(batch.most_bytes());
  auto* states = arena.allocate<State>(batch.most_bytes());
  while (!gave_up_ && batch.next()) {
    write_symbols(batch, symbols);
    run(batch, symbols, states);
    for (size_t row = batch.first_row(); row < batch.end_row(); ++row) {
      found[row] = states[batch.start_of(row) - 1] == after_match_;
    }
  }
  return !gave_up_;
}

}  // namespace isoplan::native
