#include "isoplan/sql/text/program.h"

#include <algorithm>
#include <charconv>

#include "isoplan/engine/support.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// A mark is kOpen, a kind, a number and kClose. No caller's text is ever outside one.
constexpr char kOpen = '\x01';
constexpr char kClose = '\x02';
enum Mark : char { kColumn = 'c', kBlock = 'b', kText = 't', kVerbatim = 'v' };

Sql mark(Mark kind, size_t number) { return format("{}{}{}{}", kOpen, char{kind}, number, kClose); }

void scan(std::string_view sql, FunctionRef<void(std::string_view)> plain,
          FunctionRef<void(Mark, size_t)> marked) {
  for (size_t open = sql.find(kOpen); open != std::string_view::npos; open = sql.find(kOpen)) {
    plain(sql.substr(0, open));
    size_t number = 0;
    const char* end = std::from_chars(sql.data() + open + 2, sql.data() + sql.size(), number).ptr;
    marked(static_cast<Mark>(sql[open + 1]), number);
    sql.remove_prefix(end + 1 - sql.data());
  }
  plain(sql);
}

size_t id_of(const Sql& column) { return Program::columns_in(column).front(); }

using Columns = std::set<size_t>;

}  // namespace

bool is_atom(std::string_view sql) { return sql.find_first_of(" ('[") == std::string_view::npos; }

Program::Program(const Dialect& dialect, Use use, std::string table_prefix)
    : dialect_(dialect), use_(use), table_prefix_(std::move(table_prefix)) {}

Sql Program::column(std::string_view like) {
  const std::string stem = plain_name(like);
  std::string name = stem;
  for (int uses = ++uses_of_name_[stem]; uses > 1;) {
    name = format("{}_{}", stem, uses);
    if (uses_of_name_.try_emplace(name, 1).second) break;
    uses = ++uses_of_name_[stem];
  }
  columns_.push_back(quote(name, dialect_.name_quote));
  return mark(kColumn, columns_.size() - 1);
}

Sql Program::text(std::string value) {
  Sql marked = verbatim(std::move(value));
  marked[1] = kText;
  return marked;
}

Sql Program::name(std::string_view name) {
  const std::string_view unquotable = dialect_.unquotable;
  if (is_script() && !unquotable.empty() && name.find(unquotable) != std::string_view::npos)
    throw refusal(dialect_.name, format("names with `{}` in `to_sql`", unquotable));
  return verbatim(quote(name, dialect_.name_quote));
}

Sql Program::verbatim(std::string text) {
  const auto [entry, is_new] = string_ids_.try_emplace(text, strings_.size());
  if (is_new) strings_.push_back(std::move(text));
  return mark(kVerbatim, entry->second);
}

Sql Program::reference(BlockId block) { return mark(kBlock, block); }

std::vector<size_t> Program::columns_in(std::string_view sql) {
  std::vector<size_t> found;
  scan(
      sql, [](std::string_view) {},
      [&](Mark kind, size_t number) {
        if (kind == kColumn) found.push_back(number);
      });
  return found;
}

// An engine with no fence may put each column's expression in place of its name, which doubles the
// text at every step that names a column twice. The rule "barrier" stops that before it gets long.
void Program::limit_inlining(Block& block, std::string_view barrier) {
  constexpr size_t kLongestInlined = 10'000;
  const size_t place = barrier.find("{0}");
  for (Item& item : block.items) {
    size_t size = item.value.size();
    for (const size_t column : columns_in(item.value)) size += inlined_sizes_[column];
    if (size > kLongestInlined && block.kind == Block::Kind::Select && block.is_plain) {
      item.value = std::string(barrier).replace(place, 3, item.value);
      size = 0;
    }
    inlined_sizes_[id_of(item.column)] = size;
  }
}

bool Program::would_repeat(std::string_view sql) const {
  return std::ranges::any_of(columns_in(sql),
                             [&](size_t column) { return repeating_columns_.contains(column); });
}

BlockId Program::add(Block block) {
  for (const Item& item : block.items) {
    if (block.kind == Block::Kind::Query || block.is_costly || block.is_load) break;
    const std::vector<size_t> read = columns_in(item.value);
    if (Columns(read.begin(), read.end()).size() < read.size() || would_repeat(item.value))
      repeating_columns_.insert(id_of(item.column));
  }
  if (const auto barrier = dialect_.rule("barrier"); barrier && block.kind != Block::Kind::Query)
    limit_inlining(block, *barrier);
  blocks_.push_back(std::move(block));
  return blocks_.size() - 1;
}

std::string Program::table_name(BlockId id) const { return format("{}_{}", table_prefix_, id); }

std::vector<bool> Program::choose_stored() const {
  std::vector<bool> stored(blocks_.size());
  if (is_script()) return stored;

  constexpr BlockId kNone = SIZE_MAX;
  constexpr BlockId kSeveral = SIZE_MAX - 1;
  std::vector<BlockId> reader(blocks_.size(), kNone);
  for (BlockId id = blocks_.size(); id-- > 0;) {
    const Block& block = blocks_[id];
    stored[id] = block.is_costly && reader[id] == kSeveral;
    const BlockId own = stored[id] || block.kind == Block::Kind::Query ? id : reader[id];
    if (own == kNone) continue;
    for (const BlockId input : block.inputs)
      reader[input] = reader[input] == kNone || reader[input] == own ? own : kSeveral;
  }

  std::vector<size_t> depth(blocks_.size());
  for (BlockId id = 0; id < blocks_.size(); ++id) {
    for (const BlockId input : blocks_[id].inputs)
      depth[id] = std::max(depth[id], stored[input] ? 1 : depth[input] + 1);
    if (depth[id] >= dialect_.max_depth && reader[id] != kNone) stored[id] = true;
  }
  return stored;
}

// Prints the statement that ends at one block, with only the columns that it needs.
class Program::Printer {
 public:
  Printer(const Program& program, const std::vector<bool>& stored,
          std::map<BlockId, Columns>& needed_of_stored)
      : program_(program), stored_(stored), needed_of_stored_(needed_of_stored) {}

  Stage print(BlockId root) && {
    trace(root);
    std::vector<std::string> tables;
    for (const auto& [id, needed] : needed_) {
      if (id == root) continue;
      if (stored_[id]) {
        shown_[id] = {program_.table_name(id)};
      } else if (is_idle(id)) {
        shown_[id] = shown_.at(program_.block(id).inputs.front());
      } else {
        const std::string body = select(id, "\n  ");
        shown_[id] = {name_of(id), needed.empty() ? std::nullopt : std::optional(needed)};
        tables.push_back(format("{} AS (\n  {}\n)", shown_[id].name, body));
      }
    }
    if (!tables.empty()) stage_.statement.text = "WITH " + join(tables, ", ") + "\n";
    stage_.statement.text += select(root, "\n");
    return std::move(stage_);
  }

 private:
  struct Shown {
    std::string name;
    std::optional<Columns> columns;  // If they are known.
  };

  void trace(BlockId root) {
    needed_[root] = needed_of_stored_[root];
    // Each block adds the needs of its inputs, which are earlier.
    for (auto entry = needed_.end(); entry != needed_.begin();) {
      --entry;
      const BlockId id = entry->first;
      const Block& block = program_.block(id);
      if (id != root && stored_[id]) {
        needed_of_stored_[id].insert(entry->second.begin(), entry->second.end());
        stage_.reads.insert(id);
        continue;
      }
      if (block.kind == Block::Kind::Table) stage_.reads.insert(id);
      if (block.origin.step > 0) stage_.steps.insert(block.origin.step);
      if (!block.pinned.empty()) entry->second.insert(id_of(block.pinned));
      pass_needs_on(block, entry->second);
    }
  }

  void pass_needs_on(const Block& block, const Columns& needed) {
    if (block.inputs.empty()) return;
    Columns read = needed;
    const auto mention = [&](const Sql& sql) {
      for (const size_t column : columns_in(sql)) {
        read.insert(column);
        ++mentions_[column];
      }
    };
    mention(block.clauses);
    for (const Item& item : block.items) {
      if (block.kind != Block::Kind::Query && read.erase(id_of(item.column)) == 0) continue;
      mention(item.value);
    }
    Columns rest = read;
    for (const BlockId input : block.inputs) {
      Columns& of_input = needed_[input];
      if (block.inputs.size() == 1) break;
      for (const Item& item : program_.block(input).items) {
        const size_t column = id_of(item.column);
        if (!read.contains(column)) continue;
        of_input.insert(column);
        rest.erase(column);
      }
    }
    needed_[block.inputs.front()].merge(rest);
  }

  bool is_idle(BlockId id) const {
    const Block& block = program_.block(id);
    return block.kind == Block::Kind::Select && block.is_plain && block.clauses.empty() &&
           std::none_of(block.items.begin(), block.items.end(), [&](const Item& item) {
             return needed_.at(id).contains(id_of(item.column));
           });
  }

  // Inlining a chain of columns that are each named twice would double the work at every link.
  bool needs_fence(const Block& block) {
    return block.kind == Block::Kind::Select && block.clauses.empty() && !block.is_load &&
           std::ranges::any_of(block.items,
                               [&](const Item& item) { return mentions_[id_of(item.column)] > 1; });
  }

  std::string name_of(BlockId id) {
    const ir::Origin& origin = program_.block(id).origin;
    const std::string stem = origin.step > 0
                                 ? format("step_{}_{}", origin.step, plain_name(origin.verb))
                             : origin.verb.empty() ? "input"
                                                   : "read_" + plain_name(origin.verb);
    const int uses = ++uses_of_name_[stem];
    return uses > 1 ? format("{}__{}", stem, uses) : stem;
  }

  std::string select(BlockId id, const std::string& line) {
    const Block& block = program_.block(id);
    const std::string list = select_list(id, line);
    if (block.kind == Block::Kind::Table)
      return format("SELECT {}{}FROM {}", list, line, render(block.clauses));
    std::vector<std::string> selects;
    for (const BlockId input : block.inputs) {
      const std::string& from = shown_.at(input).name;
      selects.push_back(format("SELECT {}{}FROM {}", list, line, from));
      if (block.kind == Block::Kind::Union) continue;
      // The final names may be those of other columns, and would win in ORDER BY.
      const std::string prefix = block.kind == Block::Kind::Query ? from + "." : "";
      if (!block.clauses.empty()) selects.back() += line + render(block.clauses, prefix);
      break;
    }
    const std::string_view fence = needs_fence(block) ? program_.dialect_.fence : "";
    return join(selects, line + "UNION ALL" + line) + (fence.empty() ? "" : line) +
           std::string(fence);
  }

  std::string select_list(BlockId id, const std::string& line) {
    const Block& block = program_.block(id);
    Columns passed = needed_.at(id);
    std::vector<std::string> computed;
    for (const Item& item : block.items) {
      if (block.kind != Block::Kind::Query && passed.erase(id_of(item.column)) == 0) continue;
      const std::string value = render(item.value);
      const std::string column = render(item.column);
      computed.push_back(value == column ? value : format("{} AS {}", value, column));
    }
    std::vector<std::string> list;
    if (block.is_plain && block.inputs.size() == 1 && passed.size() > 1 &&
        shown_.at(block.inputs.front()).columns == passed) {
      list.emplace_back("*");
    } else {
      for (const size_t column : passed) list.push_back(program_.columns_[column]);
    }
    if (!list.empty()) computed.insert(computed.begin(), join(list, ", "));
    if (computed.empty()) return block.filler + " AS nothing_needed";
    constexpr size_t kShortLine = 90;
    const std::string short_form = join(computed, ", ");
    return short_form.size() <= kShortLine ? short_form : join(computed, "," + line + "  ");
  }

  std::string render(std::string_view sql, std::string_view column_prefix = "") {
    std::string text;
    scan(
        sql, [&](std::string_view plain) { text += plain; },
        [&](Mark kind, size_t number) {
          if (kind == kColumn) text.append(column_prefix).append(program_.columns_[number]);
          if (kind == kBlock) text += shown_.at(number).name;
          if (kind == kVerbatim) text += program_.strings_[number];
          if (kind == kText) text += value(number);
        });
    return text;
  }

  std::string value(size_t number) {
    const Dialect& dialect = program_.dialect_;
    std::vector<std::string>& values = stage_.statement.values;
    if (!placeholders_.contains(number)) {
      if (program_.is_script() || values.size() == dialect.max_bound_values)
        return dialect.quote_text(program_.strings_[number]);
      values.push_back(program_.strings_[number]);
      placeholders_[number] = values.size();
    }
    return format("{}{}", dialect.placeholder, placeholders_[number]);
  }

  const Program& program_;
  const std::vector<bool>& stored_;
  std::map<BlockId, Columns>& needed_of_stored_;
  std::map<BlockId, Columns> needed_;
  std::map<BlockId, Shown> shown_;
  std::unordered_map<size_t, int> mentions_;  // By column.
  std::map<std::string, int> uses_of_name_;
  std::map<size_t, size_t> placeholders_;
  Stage stage_;
};

std::map<BlockId, Stage> Program::stages() const {
  const std::vector<bool> stored = choose_stored();
  std::map<BlockId, Columns> needed_of_stored;
  std::map<BlockId, Stage> stages;
  for (BlockId id = blocks_.size(); id-- > 0;) {
    const Block::Kind kind = blocks_[id].kind;
    if (stored[id] || kind == Block::Kind::Query)
      stages[id] = Printer(*this, stored, needed_of_stored).print(id);
    if (kind == Block::Kind::Table) stages.try_emplace(id);
  }
  return stages;
}

}  // namespace isoplan::sql
