#include "isoplan/columns/arrow_store.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>

#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/bits.h"
#include "isoplan/columns/simd.h"
#include "isoplan/columns/text_copy.h"
#include "isoplan/columns/text_views.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

// An Arrow buffer that grows, with padding after its end.
class Output {
 public:
  // Where the next `bytes` go. `expected` is a guess at the final size.
  char* room_for(size_t bytes, size_t expected) {
    const size_t needed = size_ + bytes + kPadding;
    if (!buffer_) {
      buffer_ = check(arrow::AllocateResizableBuffer(
          static_cast<int64_t>(std::max(needed, expected + kPadding))));
    } else if (needed > static_cast<size_t>(buffer_->size())) {
      check(buffer_->Resize(static_cast<int64_t>(std::max(needed, size_ + size_ / 2)), false));
    }
    return buffer_->mutable_data_as<char>() + size_;
  }

  template <class T = char>
  T* extend(size_t bytes, size_t expected) {
    char* start = room_for(bytes, expected);
    size_ += bytes;
    return reinterpret_cast<T*>(start);
  }

  // Appends bits to the `written` that are there.
  void extend_bits(const Bool* mask, size_t count, size_t written, size_t expected_bits) {
    extend((written + count + 7) / 8 - size_, expected_bits / 8 + 1);
    pack_bits(mask, count, buffer_->mutable_data(), written);
  }

  size_t size() const { return size_; }

  BufferPtr finish() {
    extend(0, 0);
    const bool mostly_unused = size_ + 4'096 < static_cast<size_t>(buffer_->size()) / 2;
    if (mostly_unused) {
      auto tight = check(arrow::AllocateResizableBuffer(static_cast<int64_t>(size_)));
      std::memcpy(tight->mutable_data(), buffer_->data(), size_);
      return tight;
    }
    check(buffer_->Resize(static_cast<int64_t>(size_), false));
    return std::move(buffer_);
  }

 private:
  std::unique_ptr<arrow::ResizableBuffer> buffer_;
  size_t size_ = 0;
};

template <class Offset>
void require_fit(size_t total) {
  if (total <= static_cast<size_t>(std::numeric_limits<Offset>::max())) return;
  throw resource_error({.code = "morsel_too_large",
                        .message = "Neighbouring rows hold more than 2 GiB in one column",
                        .suggestion = "split the longest lists or texts over several rows"});
}

// The rows to append. A dictionary's codes are already those of the selected rows.
struct Picked {
  Vector vector;
  Selection selection;
  const Bool* valid;  // By row.
  size_t count;

  Vector flat(const Type& type, Arena& arena) const {
    const Vector entries{vector.values, nullptr, vector.codes, vector.entries};
    return {flatten(gather(entries, type, selection, arena), type, count, arena).values, valid};
  }

  // Flat, and empty under a null.
  const Text* texts(Arena& arena) const {
    const auto* all = flat(TypeId::String, arena).as<Text>();
    if (!valid) return all;
    const auto* in = reinterpret_cast<const Word128*>(all);
    auto* out = arena.allocate<Word128>(count);
    for_each_row(count, [=, valid = valid](size_t i) {
      out[i].low = in[i].low;
      out[i].high = in[i].high & -uint64_t{valid[i]};
    });
    return reinterpret_cast<const Text*>(out);
  }
};

size_t total_size(const Text* texts, size_t count, size_t longer_than) {
  return vectorized([=] {
    size_t total = 0;
    for (size_t i = 0; i < count; ++i) total += texts[i].size > longer_than ? texts[i].size : 0;
    return total;
  });
}

class Builder : public ArrayBuilder {
 public:
  Builder(Type type, TextLayout layout, size_t expected_rows)
      : type_(std::move(type)), layout_(layout), expected_rows_(expected_rows) {}

  void append(const Vector& given, const Selection& selection, Arena& scratch) final {
    const size_t count = selection.count;
    if (count == 0) return;
    const Arena::Mark mark = scratch.mark();
    const Vector vector = given.is_flat() ? given : gather(given, type_, selection, scratch);
    const Selection left = given.is_flat() ? selection : Selection{.count = count};
    const Vector validity{vector.valid, nullptr, vector.codes, vector.entries};
    const Bool* valid =
        vector.valid
            ? Picked{validity, left, nullptr, count}.flat(TypeId::Boolean, scratch).as<Bool>()
            : nullptr;
    const size_t nulls = valid ? count - count_true(valid, count) : 0;

    if (nulls_ == 0 && nulls > 0) validity_.extend_bits(nullptr, rows_, 0, expected_rows_);
    nulls_ += nulls;
    if (nulls_ > 0) validity_.extend_bits(valid, count, rows_, expected_rows_);
    append_values({vector, left, nulls > 0 ? valid : nullptr, count}, scratch);
    rows_ += count;
    scratch.rewind(mark);
  }

  std::shared_ptr<arrow::ArrayData> finish() final {
    const bool is_null = type_.is(TypeId::Null);
    auto array = arrow::ArrayData::Make(type_to_arrow(type_, layout_), static_cast<int64_t>(rows_),
                                        {nulls_ > 0 && !is_null ? validity_.finish() : nullptr},
                                        static_cast<int64_t>(is_null ? rows_ : nulls_));
    if (!is_null) finish_values(*array);
    return array;
  }

 protected:
  virtual void append_values(const Picked& picked, Arena& scratch) = 0;
  virtual void finish_values(arrow::ArrayData& array) = 0;

  // Scales what the first rows needed up to all that are expected, with some to spare.
  size_t projected(size_t bytes, size_t count) const {
    constexpr size_t kMostAhead = size_t{64} << 20;
    return count >= expected_rows_ ? bytes
                                   : std::min(bytes * expected_rows_ / count * 9 / 8, kMostAhead);
  }

  Type type_;
  TextLayout layout_;
  size_t expected_rows_;
  size_t rows_ = 0;

 private:
  Output validity_;
  size_t nulls_ = 0;
};

class FixedBuilder final : public Builder {
 public:
  using Builder::Builder;
  size_t bytes() const override { return values_.size(); }
  void* room_for(size_t count) override {
    return is_narrow_ ? nullptr : values_.room_for(count * width_, expected_rows_ * width_);
  }

 private:
  void append_values(const Picked& picked, Arena& scratch) override {
    const Vector& vector = picked.vector;
    char* out = values_.extend(picked.count * width_, expected_rows_ * width_);
    if (is_narrow_) {
      std::copy_n(picked.flat(type_, scratch).as<int64_t>(), picked.count,
                  reinterpret_cast<int32_t*>(out));
    } else if (!vector.is_flat()) {
      copy_decoded(vector.values, width_, vector.entries, vector.codes, picked.count, out);
    } else if (vector.values != out) {
      copy_selected(vector.values, width_, picked.selection, out);
    }
  }
  void finish_values(arrow::ArrayData& array) override {
    array.buffers.push_back(values_.finish());
  }

  bool is_narrow_ = type_.is(TypeId::Time) && type_.unit() < TimeUnit::Micro;  // Arrow's time32.
  size_t width_ = is_narrow_ ? sizeof(int32_t) : entry_width(type_);
  Output values_;
};

class BooleanBuilder final : public Builder {
 public:
  using Builder::Builder;
  size_t bytes() const override { return bits_.size(); }

 private:
  void append_values(const Picked& picked, Arena& scratch) override {
    // An entry under a null may hold any byte, which must not spill into its neighbours' bits.
    const Bool* values =
        both(picked.flat(type_, scratch).as<Bool>(), picked.valid, picked.count, scratch);
    bits_.extend_bits(values, picked.count, rows_, expected_rows_);
  }
  void finish_values(arrow::ArrayData& array) override { array.buffers.push_back(bits_.finish()); }

  Output bits_;
};

template <class Offset>
class OffsetTextBuilder final : public Builder {
 public:
  OffsetTextBuilder(Type type, TextLayout layout, size_t expected_rows)
      : Builder(std::move(type), layout, expected_rows) {
    *offsets_.extend<Offset>(sizeof(Offset), (expected_rows + 1) * sizeof(Offset)) = 0;
  }
  size_t bytes() const override { return data_.size(); }

 private:
  void append_values(const Picked& picked, Arena& scratch) override {
    const size_t count = picked.count;
    const Text* texts = picked.texts(scratch);
    const size_t bytes = total_size(texts, count, 0);
    size_t end = data_.size();
    require_fit<Offset>(end + bytes);
    auto* ends = offsets_.extend<Offset>(count * sizeof(Offset), 0);
    char* data = data_.extend(bytes, projected(bytes, count)) - end;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; ++i) {
      const Text text = texts[i];
      copy_padded(data + end, text);
      end += text.size;
      ends[i] = static_cast<Offset>(end);
    }
  }
  void finish_values(arrow::ArrayData& array) override {
    array.buffers.insert(array.buffers.end(), {offsets_.finish(), data_.finish()});
  }

  Output offsets_;
  Output data_;
};

class ViewTextBuilder final : public Builder {
 public:
  using Builder::Builder;
  size_t bytes() const override { return data_.size() + views_.size(); }

 private:
  void append_values(const Picked& picked, Arena& scratch) override {
    const size_t count = picked.count;
    auto* out = views_.extend<Word128>(count * sizeof(Word128), expected_rows_ * sizeof(Word128));
    const Vector& vector = picked.vector;
    if (vector.is_flat() || vector.entries > count / 2) return make_views(picked, out, scratch);

    // Rows can share a view, and so a dictionary's texts are stored once.
    const size_t size = vector.entries;
    auto* of_entries = scratch.allocate<Word128>(size);
    make_views({vector.dictionary(), {.count = size}, vector.valid, size}, of_entries, scratch);
    copy_decoded(of_entries, sizeof(Word128), size, vector.codes, count, out);
  }

  void make_views(const Picked& picked, Word128* out, Arena& scratch) {
    const size_t count = picked.count;
    const Text* texts = picked.texts(scratch);
    write_inline_views(texts, count, out);
    const size_t outside = total_size(texts, count, kInlineBytes);
    if (outside == 0) return;

    size_t offset = data_.size();
    require_fit<int32_t>(offset + outside);
    char* data = data_.extend(outside, projected(outside, count)) - offset;
    Bool* is_long = scratch.allocate<Bool>(count);
    for_each_row(count, [=](size_t i) { is_long[i] = texts[i].size > kInlineBytes; });
    auto* long_rows = scratch.allocate<RowIndex>(count);
    for (const RowIndex row : std::span(long_rows, select_true(is_long, count, long_rows))) {
      const Text text = texts[row];
      copy_padded(data + offset, text);
      out[row].high = offset << 32;
      offset += text.size;
    }
  }

  void finish_values(arrow::ArrayData& array) override {
    array.buffers.push_back(views_.finish());
    if (data_.size() > 0) array.buffers.push_back(data_.finish());
  }

  Output views_;
  Output data_;
};

class NestedBuilder final : public Builder {
 public:
  NestedBuilder(Type type, TextLayout layout, size_t expected_rows)
      : Builder(std::move(type), layout, expected_rows) {
    for (const Field& child : type_.children())
      children_.push_back(make(child.type, layout, expected_rows));
    if (!type_.is(TypeId::Struct))
      *offsets_.extend<int32_t>(sizeof(int32_t), (expected_rows + 1) * sizeof(int32_t)) = 0;
  }

  size_t bytes() const override {
    size_t total = offsets_.size() + items_;
    for (const auto& child : children_) total += child->bytes();
    return total;
  }

 private:
  void append_values(const Picked& picked, Arena& scratch) override {
    const Vector flat = picked.flat(type_, scratch);
    if (type_.is(TypeId::Struct)) {
      for (size_t m = 0; m < children_.size(); ++m) {
        children_[m]->append(struct_member(flat, type_, m, picked.count, scratch),
                             {.count = picked.count}, scratch);
      }
      return;
    }
    const Items items = list_items(flat, type_, picked.count, scratch);
    require_fit<int32_t>(items_ + items.count);
    children_[0]->append(items.vector, {.count = items.count}, scratch);
    auto* ends = offsets_.extend<int32_t>(picked.count * sizeof(int32_t), 0);
    for (size_t i = 0; i < picked.count; ++i) {
      items_ += flat.is_valid(i) ? flat.as<Nested>()[i].size : 0;
      ends[i] = static_cast<int32_t>(items_);
    }
  }

  void finish_values(arrow::ArrayData& array) override {
    if (!type_.is(TypeId::Struct)) array.buffers.push_back(offsets_.finish());
    for (const auto& child : children_) {
      // Arrow's type for a map's entries differs from a plain struct's in a flag.
      const auto& expected = array.type->field(static_cast<int>(array.child_data.size()))->type();
      array.child_data.emplace_back(child->finish())->type = expected;
    }
  }

  std::vector<std::unique_ptr<ArrayBuilder>> children_;
  Output offsets_;
  size_t items_ = 0;
};

}  // namespace

std::unique_ptr<ArrayBuilder> ArrayBuilder::make(const Type& type, TextLayout layout,
                                                 size_t expected_rows) {
  const auto create = [&]<class Kind>(Tag<Kind>) -> std::unique_ptr<ArrayBuilder> {
    return std::make_unique<Kind>(type, layout, expected_rows);
  };
  if (type.is_nested()) return create(Tag<NestedBuilder>{});
  if (type.is(TypeId::Boolean) || type.is(TypeId::Null)) return create(Tag<BooleanBuilder>{});
  if (!type.is_bytes()) return create(Tag<FixedBuilder>{});
  if (layout == TextLayout::Views) return create(Tag<ViewTextBuilder>{});
  return layout == TextLayout::Offsets ? create(Tag<OffsetTextBuilder<int32_t>>{})
                                       : create(Tag<OffsetTextBuilder<int64_t>>{});
}

std::shared_ptr<arrow::ArrayData> store_vector(const Vector& vector, const Type& type, size_t rows,
                                               Arena& scratch, TextLayout layout) {
  const auto builder = ArrayBuilder::make(type, layout, rows);
  builder->append(vector, {.count = rows}, scratch);
  return builder->finish();
}

}  // namespace isoplan
