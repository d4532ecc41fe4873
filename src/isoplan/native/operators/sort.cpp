#include "isoplan/columns/bits.h"
#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/row_buffer.h"
#include "isoplan/native/operators/row_order.h"
#include "isoplan/native/operators/words.h"

namespace isoplan::native {
namespace {

// Past this limit, keeping the best rows so far saves little over sorting them all.
constexpr size_t kMaxLeaders = size_t{1} << 17;

struct PlacedKey {
  size_t column;
  SortOrder order;
};

// Texts are in the order of these, where these differ.
uint64_t text_start(Text text) {
  const size_t size = std::min<size_t>(text.size, 8);
  return __builtin_bswap64(load_word(text.data)) & ~(UINT64_MAX >> 4 * size >> 4 * size);
}

// Holds the rows that could still be among the first `limit`, with each one's position as a last
// column. Whenever there are too many it sorts them, and the last survivor becomes the row to beat.
class Leaders {
 public:
  Leaders(const std::vector<Type>& types, const std::vector<PlacedKey>& keys, size_t limit,
          MemoryBudget& memory)
      : types_(types),
        keys_(keys),
        limit_(limit),
        memory_(memory),
        rows_(types, memory),
        copies_(&memory) {}

  void add(const Morsel& morsel) {
    Arena& scratch = morsel.scratch;
    size_t count = morsel.rows;
    RowIndex* rows = is_full_ ? scratch.allocate<RowIndex>(count) : count_from(0, count, scratch);
    if (is_full_) {
      count = select_true(contenders(morsel.columns[keys_[0].column], count, scratch), count, rows);
    }
    if (count == 0) return;
    std::vector<Vector> columns;
    for (size_t c = 0; c + 1 < types_.size(); ++c) {
      columns.push_back(gather(morsel.columns[c], types_[c], rows, count, scratch));
    }
    auto* positions = scratch.allocate<uint64_t>(count);
    for (size_t i = 0; i < count; ++i) positions[i] = morsel.position + rows[i];
    columns.push_back({positions});
    append(std::move(columns), count, scratch);
    if (rows_.rows() >= 2 * limit_ + kSlack) prune(scratch);
  }

  void merge(const Leaders& other, Arena& scratch) {
    if (other.rows_.rows() > 0) append(other.columns(), other.rows_.rows(), scratch);
  }

  // Leaves the first `limit` rows, in order.
  void prune(Arena& scratch) {
    if (rows_.rows() == 0) return;
    std::vector<SortColumn> by;
    by.reserve(keys_.size());
    for (const auto& [column, order] : keys_)
      by.push_back({rows_.column(column), types_[column], order});
    Workers this_thread(1);
    const RowOrder order = sort_rows(by, rows_.rows(), {this_thread, memory_});
    const size_t count = std::min(limit_, rows_.rows());
    std::vector<Vector> kept = columns();
    for (size_t c = 0; c < kept.size(); ++c) {
      kept[c] = gather(kept[c], types_[c], order.rows.data(), count, scratch);
    }
    const Arena old_copies = std::exchange(copies_, Arena(&memory_));
    rows_.clear();
    append(std::move(kept), count, scratch);
    is_full_ = count == limit_;
  }

  size_t rows() const { return rows_.rows(); }
  std::vector<Vector> columns() const {
    std::vector<Vector> columns(types_.size());
    for (size_t c = 0; c < columns.size(); ++c) columns[c] = rows_.column(c);
    return columns;
  }

 private:
  static constexpr size_t kSlack = 512;

  void append(std::vector<Vector> columns, size_t rows, Arena& scratch) {
    for (size_t c = 0; c < columns.size(); ++c) {
      columns[c] = owned(columns[c], types_[c], rows, copies_, scratch);
    }
    rows_.append(columns, rows);
  }

  // The rows that the first key does not rule out. With no other key, a tie is lost to the leader,
  // which came earlier.
  const Bool* contenders(const Vector& key, size_t rows, Arena& scratch) const {
    const auto [column, order] = keys_[0];
    const Type& type = types_[column];
    const Vector values = flatten(key, type, rows, scratch);
    const Vector last = slice(rows_.column(column), type, limit_ - 1);
    const bool keeps_ties = keys_.size() > 2;
    Bool* keep = scratch.allocate<Bool>(rows);
    const auto compare = [=, descending = order.descending](auto value_at, auto bound) {
      for_each_row(rows, [=](size_t i) {
        const auto value = value_at(i);
        const bool is_ahead = descending ? bound < value : value < bound;
        const bool is_tied = value == bound;
        keep[i] = is_ahead | (keeps_ties & is_tied);
      });
    };
    if (!last.is_valid(0)) {
      std::fill_n(keep, rows, order.nulls_last);
    } else if (fits_word(type)) {
      const Word* words = to_words(values, type, rows, scratch);
      compare([=](size_t i) { return words[i]; }, *to_words(last, type, 1, scratch));
    } else if (type.is_bytes()) {
      // The first eight bytes mostly decide.
      const Text* texts = values.as<Text>();
      const Text bound = *last.as<Text>();
      compare(
          [=, start = text_start(bound)](size_t i) {
            const uint64_t own = text_start(texts[i]);
            if (own == start) [[unlikely]]
              return texts[i].view().compare(bound.view());
            return own < start ? -1 : 1;
          },
          0);
    } else {
      compare([=](size_t i) { return values.as<Int128>()[i]; }, *last.as<Int128>());
    }
    if (const Bool* valid = values.valid) {
      const Bool keeps_nulls = last.is_valid(0) ? !order.nulls_last : keeps_ties;
      for (size_t i = 0; i < rows; ++i) keep[i] = (keep[i] & valid[i]) | (keeps_nulls & ~valid[i]);
    }
    return keep;
  }

  const std::vector<Type>& types_;
  const std::vector<PlacedKey>& keys_;  // The last is the position.
  size_t limit_;
  MemoryBudget& memory_;
  RowBuffer rows_;
  Arena copies_;
  bool is_full_ = false;
};

Frame first_in_order(const ColumnRequest& request, std::vector<PlacedKey> keys, size_t limit,
                     Rows& input, Context context) {
  std::vector<Type> types = request.types();
  keys.push_back({types.size(), {}});
  types.emplace_back(TypeId::UInt64);
  std::vector<std::unique_ptr<Leaders>> by_worker(context.workers.count());
  for (auto& each : by_worker) each = std::make_unique<Leaders>(types, keys, limit, context.memory);
  input.stream(request.exprs(), [&](const Morsel& morsel) {
    if (limit > 0) by_worker[morsel.worker]->add(morsel);
  });

  Arena scratch(&context.memory);
  Leaders& all = *by_worker.front();
  for (size_t w = 1; w < by_worker.size(); ++w) all.merge(*by_worker[w], scratch);
  all.prune(scratch);
  Frame frame{.rows = all.rows(), .columns = all.columns()};
  Arena& keep = frame_arena(frame, context.memory);
  for (size_t c = 0; c < types.size(); ++c) {
    frame.columns[c] = frame.rows > 0 ? deep_copy(frame.columns[c], types[c], frame.rows, keep)
                                      : all_null(types[c], 0, keep);
  }
  return frame;
}

}  // namespace

Frame run_sort(const ir::Node& node, Rows& input, const Schema& needed, Context context) {
  const auto& sort = *node.as<ir::Sort>();
  ColumnRequest request(node.input()->schema, needed);
  std::vector<PlacedKey> keys;
  keys.reserve(sort.keys.size());
  for (const auto& [column, order] : sort.keys) keys.push_back({request.add_column(column), order});
  const auto limit = static_cast<size_t>(sort.limit.value_or(INT64_MAX));
  if (limit <= kMaxLeaders && !keys.empty()) {
    return keep_leading(first_in_order(request, std::move(keys), limit, input, context), needed);
  }

  Frame frame = request.collect(input);
  std::vector<SortColumn> by;
  by.reserve(keys.size());
  for (const auto& [column, order] : keys) {
    by.push_back({frame.columns[column], frame.schema[column].type, order});
  }
  RowOrder sorted = sort_rows(by, frame.rows, context);
  if (limit >= frame.rows) {
    frame.key_count = {{}, frame.rows - sorted.ties};
    for (const ir::OrderKey& key : sort.keys) frame.key_count->columns.insert(key.column);
  }
  const auto order = std::make_shared<Buffer<RowIndex>>(std::move(sorted.rows));
  frame.owners.push_back(order);
  reorder(frame, order->data(), std::min(limit, frame.rows));
  return keep_leading(std::move(frame), needed);
}

}  // namespace isoplan::native
