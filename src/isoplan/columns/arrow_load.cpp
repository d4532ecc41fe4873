#include "isoplan/columns/arrow_load.h"

#include <cstring>

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/util/float16.h>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/simd.h"
#include "isoplan/columns/text_views.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/function_ref.h"

namespace isoplan {
namespace {

constexpr size_t kSampledViews = 64;

const arrow::DataType& storage_type(const arrow::ArrayData& array) {
  const arrow::DataType* type = array.type.get();
  while (type->id() == arrow::Type::EXTENSION)
    type = static_cast<const arrow::ExtensionType*>(type)->storage_type().get();
  return *type;
}

// Reads one range of one array.
class Loader {
 public:
  Loader(const arrow::ArrayData& array, const Type& type, int64_t start, size_t rows, Arena& arena)
      : array_(array),
        encoding_(storage_type(array)),
        type_(type),
        first_(array.offset + start),
        rows_(rows),
        arena_(arena) {}

  Vector load() {
    if (rows_ == 0 || encoding_.id() == arrow::Type::NA) return all_null(type_, rows_, arena_);
    if (array_.MayHaveNulls()) {
      valid_ = unpack_bits(array_.buffers[0]->data(), first_, rows_, arena_);
      if (count_true(valid_, rows_) == rows_) valid_ = nullptr;
    }
    if (encoding_.id() == arrow::Type::DICTIONARY) return dictionary();
    return {values(), valid_};
  }

 private:
  const void* values() {
    using Id = arrow::Type;
    switch (encoding_.id()) {
      case Id::BOOL:
        return unpack_bits(array_.buffers[1]->data(), first_, rows_, arena_);
      case Id::HALF_FLOAT:
        return convert<float, uint16_t>(
            [](uint16_t bits) { return arrow::util::Float16::FromBits(bits).ToFloat(); });
      case Id::DECIMAL32:
        return widen<Int128, int32_t>();
      case Id::DECIMAL64:
        return widen<Int128, int64_t>();
      case Id::DECIMAL256:
        return wide_decimals();
      case Id::DATE64:
        return convert<int32_t, int64_t>(
            [](int64_t millis) { return floor_div(millis, 1'000 * kSecondsPerDay); });
      case Id::TIME32:
        return widen<int64_t, int32_t>();
      case Id::STRING:
      case Id::BINARY:
        return texts<int32_t>();
      case Id::LARGE_STRING:
      case Id::LARGE_BINARY:
        return texts<int64_t>();
      case Id::STRING_VIEW:
      case Id::BINARY_VIEW:
        return views();
      case Id::FIXED_SIZE_BINARY:
        return fixed_size_texts();
      case Id::LIST:
      case Id::MAP:
        return lists<int32_t>(false);
      case Id::LARGE_LIST:
        return lists<int64_t>(false);
      case Id::LIST_VIEW:
        return lists<int32_t>(true);
      case Id::LARGE_LIST_VIEW:
        return lists<int64_t>(true);
      case Id::FIXED_SIZE_LIST:
        return fixed_size_lists();
      case Id::STRUCT:
        return structs();
      default:
        return aligned(1, entry_width(type_), rows_);
    }
  }

  // Borrowed, unless the producer did not align it.
  const void* aligned(size_t buffer, size_t width, size_t count, size_t alignment = 0) {
    const uint8_t* data = array_.buffers[buffer]->data() + first_ * width;
    if (reinterpret_cast<uintptr_t>(data) % (alignment > 0 ? alignment : width) == 0) return data;
    return std::memcpy(arena_.allocate<char>(count * width), data, count * width);
  }

  template <class T>
  const T* buffer(size_t index = 1, size_t extra = 0) {
    return static_cast<const T*>(aligned(index, sizeof(T), rows_ + extra, alignof(T)));
  }

  template <class Out, class In, class Convert>
  Out* convert(Convert convert) {
    const In* in = buffer<In>();
    Out* out = arena_.allocate<Out>(rows_);
    for (size_t i = 0; i < rows_; ++i) out[i] = static_cast<Out>(convert(in[i]));
    return out;
  }

  template <class Out, class In>
  Out* widen() {
    return convert<Out, In>([](In value) { return value; });
  }

  const Int128* wide_decimals() {
    const auto* halves = buffer<std::array<Int128, 2>>();
    auto* out = arena_.allocate<Int128>(rows_);
    for (size_t i = 0; i < rows_; ++i) {
      const auto [low, high] = halves[i];
      out[i] = low;
      if ((valid_ && !valid_[i]) ||
          (high == (low < 0 ? -1 : 0) && fits_digits(low, kMaxDecimalDigits)))
        continue;
      throw unsupported_error({.code = "unsupported_type",
                               .message = "A decimal in the data has more than 38 digits",
                               .suggestion = "cast its column to text or to a float first"});
    }
    return out;
  }

  // Arrow promises no padding, so texts at the very end of a buffer are copied to have some.
  Text padded(const arrow::Buffer* data, size_t start, size_t size) {
    if (size == 0) return kEmptyText;
    const std::string_view text(data->data_as<char>() + start, size);
    return Text::of(
        start + size + kPadding <= static_cast<size_t>(data->size()) ? text : arena_.copy(text));
  }

  template <class Offset>
  const Text* texts() {
    const auto* offsets = buffer<Offset>(1, 1);
    const arrow::Buffer* data = array_.buffers[2].get();
    if (!data) return arena_.filled(rows_, kEmptyText);
    Text* out = arena_.allocate<Text>(rows_);
    for_each_row(rows_, [=, base = data->data_as<char>()](size_t i) {
      out[i] = {base + offsets[i], static_cast<size_t>(offsets[i + 1] - offsets[i])};
    });
    for (size_t i = rows_; i > 0 && offsets[i] + static_cast<int64_t>(kPadding) > data->size();
         --i) {
      out[i - 1] = padded(data, offsets[i - 1], out[i - 1].size);
    }
    return out;
  }

  const Text* fixed_size_texts() {
    const size_t size = encoding_.byte_width();
    Text* out = arena_.allocate<Text>(rows_);
    for (size_t i = 0; i < rows_; ++i)
      out[i] = padded(array_.buffers[1].get(), (first_ + i) * size, size);
    return out;
  }

  const Text* views() {
    const auto* views = buffer<Word128>();
    Text* out = arena_.allocate<Text>(rows_);
    const auto size_of = [&](size_t i) -> size_t {
      return valid_ && !valid_[i] ? 0 : static_cast<uint32_t>(views[i].low);
    };
    const auto exact = [&](size_t i) {
      if (size_of(i) > kInlineBytes) {
        return padded(array_.buffers[2 + static_cast<uint32_t>(views[i].high)].get(),
                      views[i].high >> 32, size_of(i));
      }
      return padded(array_.buffers[1].get(), (first_ + i) * sizeof(Word128) + 4, size_of(i));
    };

    // Long texts nearly always lie in one buffer: that of the first.
    ViewBuffer usual;
    if (array_.buffers.size() > 3) {
      size_t sample = 0;
      while (sample + 1 < std::min(rows_, kSampledViews) && size_of(sample) <= kInlineBytes)
        ++sample;
      if (size_of(sample) > kInlineBytes) usual.index = static_cast<uint32_t>(views[sample].high);
    }
    if (const auto* data =
            array_.buffers.size() > 2 ? array_.buffers[2 + usual.index].get() : nullptr)
      usual = {usual.index, data->data_as<char>(), static_cast<size_t>(data->size())};
    auto* strays = arena_.allocate<RowIndex>(rows_);
    for (const RowIndex i : std::span(strays, read_views(views, valid_, rows_, usual, out, strays)))
      out[i] = exact(i);
    for (size_t i = rows_ - std::min(rows_, kPadding / sizeof(Word128)); i < rows_; ++i)
      out[i] = exact(i);
    return out;
  }

  template <class Offset>
  const Nested* lists(bool has_sizes) {
    const auto* offsets = buffer<Offset>(1, has_sizes ? 0 : 1);
    if (has_sizes) {
      return nest(
          [=, sizes = buffer<Offset>(2)](size_t i) -> Range { return {offsets[i], sizes[i]}; });
    }
    const Offset first = offsets[0];
    const Vector* child = arena_.filled(1, flat_child(0, first, offsets[rows_] - first));
    const Bool* valid = valid_ ? valid_ : arena_.filled<Bool>(rows_, 1);
    auto* out = arena_.allocate<Nested>(rows_);
    for (size_t i = 0, rows = rows_; i < rows; ++i) {
      out[i] = {child, static_cast<RowIndex>(offsets[i] - first),
                static_cast<RowIndex>(offsets[i + 1] - offsets[i]) * valid[i]};
    }
    return out;
  }

  const Nested* fixed_size_lists() {
    const int64_t size = static_cast<const arrow::FixedSizeListType&>(encoding_).list_size();
    return nest(
        [&](size_t i) -> Range { return {(first_ + static_cast<int64_t>(i)) * size, size}; });
  }

  struct Range {
    int64_t start;
    int64_t size;
  };

  const Nested* nest(FunctionRef<Range(size_t)> range_of) {
    const auto items_of = [&](size_t i) { return valid_ && !valid_[i] ? Range{} : range_of(i); };
    int64_t low = INT64_MAX;
    int64_t high = 0;
    for (size_t i = 0; i < rows_; ++i) {
      if (const Range range = items_of(i); range.size > 0) {
        low = std::min(low, range.start);
        high = std::max(high, range.start + range.size);
      }
    }
    low = std::min(low, high);
    auto* child = arena_.allocate<Vector>(1);
    *child = flat_child(0, low, high - low);
    auto* out = arena_.allocate<Nested>(rows_);
    for (size_t i = 0; i < rows_; ++i) {
      const Range range = items_of(i);
      out[i] = {child, static_cast<RowIndex>(range.size > 0 ? range.start - low : 0),
                static_cast<RowIndex>(range.size)};
    }
    return out;
  }

  const Nested* structs() {
    auto* members = arena_.allocate<Vector>(type_.children().size());
    for (size_t m = 0; m < type_.children().size(); ++m) members[m] = flat_child(m, first_, rows_);
    auto* out = arena_.allocate<Nested>(rows_);
    for (RowIndex i = 0; i < rows_; ++i) out[i] = {members, i, 0};
    return out;
  }

  Vector flat_child(size_t index, int64_t start, size_t count) {
    const Type& type = type_.children()[index].type;
    return flatten(load_vector(*array_.child_data[index], type, start, count, arena_), type, count,
                   arena_);
  }

  RowIndex* indices() {
    switch (static_cast<const arrow::DictionaryType&>(encoding_).index_type()->byte_width()) {
      case 1:
        return widen<RowIndex, uint8_t>();
      case 2:
        return widen<RowIndex, uint16_t>();
      case 4:
        return widen<RowIndex, uint32_t>();
      default:
        return widen<RowIndex, uint64_t>();
    }
  }

  Vector dictionary() {
    const arrow::ArrayData& values = *array_.dictionary;
    const auto size = static_cast<RowIndex>(values.length);
    RowIndex* codes = indices();
    if (size > rows_) return look_up(values, codes);

    Vector result = flatten(load_vector(values, type_, 0, size, arena_), type_, size, arena_);
    if (const Bool* valid = valid_) {
      // A null row gets an entry of its own, after the others.
      auto* kept = arena_.allocate<RowIndex>(size + 1);
      for (RowIndex i = 0; i <= size; ++i) kept[i] = i < size ? i : kNoRow;
      result = gather_or_null(result, type_, kept, size + 1, arena_);
      for_each_row(rows_, [=](size_t i) { codes[i] = valid[i] ? codes[i] : size; });
    }
    return {result.values, result.valid, codes, valid_ ? size + 1 : size};
  }

  // Entry by entry, so that the cost does not grow with a large dictionary.
  Vector look_up(const arrow::ArrayData& values, const RowIndex* codes) {
    const Vector result = all_null(type_, rows_, arena_);
    auto* out = const_cast<char*>(result.as<char>());
    auto* valid = const_cast<Bool*>(result.valid);
    const size_t width = entry_width(type_);
    const bool is_plain_text = values.type->id() == arrow::Type::STRING && !values.MayHaveNulls();
    for (size_t i = 0; i < rows_; ++i) {
      if (valid_ && !valid_[i]) continue;
      if (is_plain_text) {
        const int32_t* offset = values.GetValues<int32_t>(1) + codes[i];
        reinterpret_cast<Text*>(out)[i] =
            padded(values.buffers[2].get(), offset[0], offset[1] - offset[0]);
        valid[i] = 1;
      } else {
        const Vector entry = load_vector(values, type_, codes[i], 1, arena_);
        std::memcpy(out + i * width, entry.as<char>() + entry.entry(0) * width, width);
        valid[i] = entry.is_valid(0);
      }
    }
    return result;
  }

  const arrow::ArrayData& array_;
  const arrow::DataType& encoding_;
  const Type& type_;
  int64_t first_;
  size_t rows_;
  Arena& arena_;
  const Bool* valid_ = nullptr;
};

}  // namespace

Vector load_vector(const arrow::ArrayData& array, const Type& type, int64_t start, size_t rows,
                   Arena& arena) {
  return Loader(array, type, start, rows, arena).load();
}

std::array<std::span<const char>, 2> bytes_to_load(const arrow::ArrayData& array, int64_t start,
                                                   size_t rows) {
  const auto entries = [&](size_t width) {
    return std::span(array.buffers[1]->data_as<char>() + (array.offset + start) * width,
                     rows * width);
  };
  const auto with_text = [&]<class Offset>(Tag<Offset>) -> std::array<std::span<const char>, 2> {
    const Offset* offsets = array.GetValues<Offset>(1) + start;
    // Long texts are either read in order, which the processor foresees, or hardly at all.
    constexpr size_t kLongText = 64;
    const size_t bytes = offsets[rows] - offsets[0];
    if (!array.buffers[2] || bytes > kLongText * rows) return {entries(sizeof(Offset))};
    return {std::span(array.buffers[2]->data_as<char>() + offsets[0], bytes),
            entries(sizeof(Offset))};
  };
  using Id = arrow::Type;
  switch (const arrow::DataType& encoding = storage_type(array); encoding.id()) {
    case Id::STRING:
      return with_text(Tag<int32_t>{});
    case Id::LARGE_STRING:
      return with_text(Tag<int64_t>{});
    case Id::STRING_VIEW:
      return {entries(sizeof(Word128))};
    default:
      return {encoding.byte_width() > 0 ? entries(encoding.byte_width()) : std::span<const char>()};
  }
}

}  // namespace isoplan
