#include "isoplan/native/operators/shuffle.h"

#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {
namespace {

std::vector<Type> lane_types(const KeyLayout& layout, std::span<const Type> payload_types) {
  std::vector<Type> types(layout.width(), TypeId::Int64);
  types.insert(types.end(), payload_types.begin(), payload_types.end());
  return types;
}

// Each lies where its row arrived, right after its Text.
void prefetch_long_texts(const KeyLayout& layout, const Keys& keys) {
  for (const size_t head : layout.text_heads()) {
    for (size_t i = 0; keys.words[head + 1] && i < keys.rows; ++i) {
      if (!is_long_text(keys.words[head][i])) continue;
      const Text* text = &long_text(keys.words[head + 1][i]);
      __builtin_prefetch(text);
      __builtin_prefetch(reinterpret_cast<const char*>(text) + sizeof(Text) + kPadding);
    }
  }
}

}  // namespace

ShardStarts sort_by_shard(const uint8_t* shards, size_t rows, RowIndex* sorted) {
  ShardStarts starts{};
  for (size_t i = 0; i < rows; ++i) ++starts[shards[i] + 1];
  for (size_t shard = 0; shard < kShards; ++shard) starts[shard + 1] += starts[shard];
  ShardStarts next = starts;
  for (size_t i = 0; i < rows; ++i) sorted[next[shards[i]]++] = static_cast<RowIndex>(i);
  return starts;
}

Shuffle::Shuffle(const KeyLayout& layout, std::span<const Type> payload_types, MemoryBudget& memory)
    : layout_(layout),
      lane_types_(lane_types(layout, payload_types)),
      waiting_(lane_types_, memory),
      waiting_shards_(memory),
      arena_(&memory) {}

bool Shuffle::add(const Keys& keys, std::span<const Vector> payload, Arena& scratch) {
  const size_t rows = keys.rows;
  const size_t width = layout_.width();
  const uint64_t* hashes = layout_.hash(keys, scratch);
  uint8_t* shards = waiting_shards_.extend(rows);
  for (size_t i = 0; i < rows; ++i) shards[i] = shard_of(hashes[i]);

  auto* lanes = scratch.allocate<Vector>(lane_types_.size());
  for (size_t w = 0; w < width; ++w) lanes[w] = {keys.words[w]};
  for (size_t p = 0; p < payload.size(); ++p) {
    lanes[width + p] = owned(payload[p], lane_types_[width + p], rows, arena_, scratch);
  }
  has_long_text_ |= keys.has_long_text;
  for (const size_t head : layout_.text_heads()) {
    if (!keys.has_long_text || !keys.words[head + 1]) continue;
    Word* tails = scratch.allocate<Word>(rows);
    for (size_t i = 0; i < rows; ++i) {
      const Word tail = keys.words[head + 1][i];
      tails[i] = is_long_text(keys.words[head][i]) ? copy_long_text(tail, arena_) : tail;
    }
    lanes[head + 1] = {tails};
  }
  waiting_.append({lanes, lane_types_.size()}, rows);
  if (waiting_.rows() < kChunkRows) return false;
  seal(scratch);
  return true;
}

void Shuffle::seal(Arena& scratch) {
  const size_t rows = waiting_.rows();
  if (rows == 0) return;
  auto* order = scratch.allocate<RowIndex>(rows);
  Chunk& chunk = chunks_.emplace_back();
  chunk.starts = sort_by_shard(waiting_shards_.data(), rows, order);
  for (size_t l = 0; l < lane_types_.size(); ++l) {
    const Vector lane = waiting_.column(l);
    if (lane.values) bytes_ += rows * entry_width(lane_types_[l]);
    chunk.lanes.push_back(lane.values ? gather(lane, lane_types_[l], order, rows, arena_) : lane);
  }
  rows_ += rows;
  waiting_.clear();
  waiting_shards_.resize(0);
}

// A piece is too short for the processor to see it coming.
void Shuffle::prefetch(const Chunk& chunk, size_t shard) const {
  const size_t rows = std::min<size_t>(chunk.starts[shard + 1] - chunk.starts[shard], kBlockRows);
  for (size_t l = 0; l < lane_types_.size(); ++l) {
    if (!chunk.lanes[l].values) continue;
    const size_t width = entry_width(lane_types_[l]);
    const char* start = chunk.lanes[l].as<char>() + chunk.starts[shard] * width;
    for (size_t byte = 0; byte < rows * width; byte += 64) __builtin_prefetch(start + byte, 0, 2);
  }
}

void Shuffle::drain(size_t shard, Arena& scratch, Consume consume) {
  const size_t width = layout_.width();
  const size_t payload_size = lane_types_.size() - width;
  for (size_t& next = chunks_drained_[shard]; next < chunks_.size(); ++next) {
    const Chunk& chunk = chunks_[next];
    const size_t end = chunk.starts[shard + 1];
    if (next + 1 < chunks_.size()) prefetch(chunks_[next + 1], shard);
    for (size_t start = chunk.starts[shard]; start < end; start += kBlockRows) {
      const Arena::Mark mark = scratch.mark();
      const Keys keys{scratch.allocate<const Word*>(width), std::min(kBlockRows, end - start),
                      has_long_text_};
      for (size_t w = 0; w < width; ++w) {
        keys.words[w] = chunk.lanes[w].values ? chunk.lanes[w].as<Word>() + start : nullptr;
      }
      if (has_long_text_) prefetch_long_texts(layout_, keys);
      auto* payload = scratch.allocate<Vector>(payload_size);
      for (size_t p = 0; p < payload_size; ++p) {
        payload[p] = slice(chunk.lanes[width + p], lane_types_[width + p], start);
      }
      consume(keys, {payload, payload_size});
      scratch.rewind(mark);
    }
  }
}

void Shuffle::clear() {
  chunks_.clear();
  chunks_drained_ = {};
  rows_ = bytes_ = 0;
  arena_.reset();
}

}  // namespace isoplan::native
