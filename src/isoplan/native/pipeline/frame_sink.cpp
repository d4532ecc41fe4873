#include "isoplan/native/pipeline/frame_sink.h"

#include <cstring>
#include <utility>

#include "isoplan/columns/text_copy.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {
namespace {

// Copies the bytes of the texts that point into `passing`, or of all when it is empty.
void keep_texts(Text* texts, const Bool* valid, size_t rows, std::string_view passing,
                Arena& arena) {
  const auto start = reinterpret_cast<uintptr_t>(passing.data());
  const size_t extent = passing.empty() ? SIZE_MAX : passing.size();
  const auto must_copy = [=](const Text& text) {
    return reinterpret_cast<uintptr_t>(text.data) - start < extent;
  };
  size_t bytes = 0;
  bool any = false;
  for (size_t i = 0; i < rows; ++i) {
    if (valid && !valid[i]) texts[i] = kEmptyText;
    any |= must_copy(texts[i]);
    bytes += must_copy(texts[i]) ? texts[i].size : 0;
  }
  if (!any) return;
  char* out = arena.allocate<char>(bytes);
  for (Text& text : std::span(texts, rows)) {
    if (!must_copy(text)) continue;
    copy_padded(out, text);
    text.data = std::exchange(out, out + text.size);
  }
}

}  // namespace

FrameSink::FrameSink(Schema schema, Context context, std::optional<size_t> limit)
    : frame_{.schema = std::move(schema)}, context_(context), limit_(limit) {
  frame_.columns.resize(frame_.schema.size());
  for (size_t i = 0; i < context.workers.count(); ++i) {
    locals_.emplace_back(context.memory).has_nulls.resize(frame_.schema.size());
  }
}

void FrameSink::attach(PipelineCompiler& compiler, std::span<const ValueId> values) {
  ProgramBuilder& builder = compiler.builder();
  const Feed& feed = builder.feed();
  const auto fed_rows = feed.rows();
  // Borrowing from a frame would keep each earlier one alive in turn.
  borrows_text_ = fed_rows && feed.source;
  writes_in_place_ = fed_rows && builder.row_set() == 0 && !limit_;
  if (borrows_text_) frame_.owners.push_back(feed.source);

  std::vector<Register> reads;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto index = writes_in_place_ && feed.frames.size() == 1
                           ? builder.untouched_column(values[i])
                           : std::nullopt;
    const bool is_shared = index && feed.frames[0].columns[*index].is_flat();
    if (is_shared) frame_.columns[i] = feed.frames[0].columns[*index];
    sources_.push_back(is_shared ? kNoRegister : reads.emplace_back(builder.here(values[i])));
  }
  if (reads.size() < values.size()) frame_.owners = feed.frames[0].owners;
  if (writes_in_place_) allocate(*fed_rows, [](size_t) { return true; });
  builder.act(std::move(reads), [this, set = builder.row_set()](Machine& machine) {
    append(machine, machine.rows(set), machine.position(set));
    return true;
  });
}

// Texts may point into its constants, and into what its kernels and joins hold.
void FrameSink::prepare(const std::shared_ptr<const Program>& program) {
  if (borrows_text_) frame_.owners.push_back(program);
}

void FrameSink::allocate(size_t rows, FunctionRef<bool(size_t)> may_have_nulls) {
  if (rows >= kNoRow) {
    throw resource_error(
        {.code = "limit_exceeded",
         .message = "This step needs more than four billion rows in memory at once",
         .suggestion = "run in chunks by a partition key"});
  }
  frame_.rows = rows;
  const auto own = [&](size_t bytes) {
    const auto block = std::make_shared<Block>(bytes, &context_.memory);
    frame_.owners.push_back(block);
    return block->data();
  };
  targets_.resize(sources_.size());
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i] == kNoRegister) continue;
    targets_[i].values = own(rows * entry_width(frame_.schema[i].type));
    if (may_have_nulls(i)) targets_[i].valid = reinterpret_cast<Bool*>(own(rows));
  }
}

void FrameSink::append(Machine& machine, size_t rows, uint64_t position) {
  if (is_satisfied_by_part(machine)) return;
  Local& local = locals_[machine.worker];
  local.part_rows += rows;
  auto* columns = writes_in_place_ ? nullptr : local.temporary.allocate<Target>(sources_.size());
  if (!writes_in_place_) local.chunks.push_back({position, rows, columns});
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i] == kNoRegister) continue;
    const size_t width = entry_width(frame_.schema[i].type);
    if (writes_in_place_) {
      const size_t first = machine.part->first_row + machine.start;
      copy(i, machine, rows, {targets_[i].values + first * width, targets_[i].valid + first});
    } else {
      Bool* valid =
          machine.registers[sources_[i]].valid ? local.temporary.allocate<Bool>(rows) : nullptr;
      copy(i, machine, rows, columns[i] = {local.temporary.allocate<char>(rows * width), valid});
    }
  }
}

void FrameSink::copy(size_t column, Machine& machine, size_t rows, Target target) {
  Local& local = locals_[machine.worker];
  const Type& type = frame_.schema[column].type;
  const Vector& source = machine.registers[sources_[column]];
  const Vector flat = type.is_nested() ? deep_copy(source, type, rows, *local.kept)
                                       : flatten(source, type, rows, machine.arena);
  std::memcpy(target.values, flat.values, rows * entry_width(type));
  if (flat.valid) {
    std::memcpy(target.valid, flat.valid, rows);
    if (count_true(flat.valid, rows) < rows) local.has_nulls[column] = true;
  } else if (target.valid) {
    std::memset(target.valid, 1, rows);
  }
  if (type.is_bytes()) {
    keep_texts(reinterpret_cast<Text*>(target.values), flat.valid, rows,
               borrows_text_ ? machine.arena.sole_block() : std::string_view(), *local.kept);
  }
}

bool FrameSink::is_satisfied_by_part(const Machine& machine) const {
  return limit_ && rows_in_order_ + locals_[machine.worker].part_rows >= *limit_;
}

void FrameSink::end_part(Machine& machine) {
  if (!limit_) return;
  machine.wait_for_turn();
  rows_in_order_ += std::exchange(locals_[machine.worker].part_rows, 0);
}

bool FrameSink::has_nulls(size_t column) const {
  return std::any_of(locals_.begin(), locals_.end(),
                     [&](const Local& local) { return local.has_nulls[column]; });
}

void FrameSink::join_chunks() {
  std::vector<Chunk> chunks;
  for (const Local& local : locals_)
    chunks.insert(chunks.end(), local.chunks.begin(), local.chunks.end());
  std::sort(chunks.begin(), chunks.end(),
            [](const Chunk& a, const Chunk& b) { return a.position < b.position; });
  size_t rows = 0;
  for (Chunk& chunk : chunks) chunk.position = std::exchange(rows, rows + chunk.rows);
  allocate(rows, [&](size_t column) { return has_nulls(column); });

  constexpr size_t kTaskRows = 65'536;
  const size_t tasks = std::min(rows / kTaskRows + 1, chunks.size());
  context_.workers.for_each(tasks, [&](size_t task, size_t) {
    for (size_t c = chunks.size() * task / tasks; c < chunks.size() * (task + 1) / tasks; ++c) {
      const Chunk& chunk = chunks[c];
      for (size_t i = 0; i < targets_.size(); ++i) {
        const size_t width = entry_width(frame_.schema[i].type);
        const auto [values, valid] = chunk.columns[i];
        std::memcpy(targets_[i].values + chunk.position * width, values, chunk.rows * width);
        if (!targets_[i].valid) continue;
        Bool* out = targets_[i].valid + chunk.position;
        valid ? std::copy_n(valid, chunk.rows, out) : std::fill_n(out, chunk.rows, 1);
      }
    }
  });
}

Frame FrameSink::frame() && {
  if (!writes_in_place_) join_chunks();
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i] != kNoRegister)
      frame_.columns[i] = {targets_[i].values, has_nulls(i) ? targets_[i].valid : nullptr};
  }
  for (const Local& local : locals_) frame_.owners.push_back(local.kept);
  // Each frame that shares a column copies the owners.
  constexpr size_t kManyOwners = 64;
  if (frame_.owners.size() > kManyOwners) {
    frame_.owners = {std::make_shared<decltype(frame_.owners)>(std::move(frame_.owners))};
  }
  return std::move(frame_);
}

}  // namespace isoplan::native
