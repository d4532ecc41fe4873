#include "isoplan/native/kernels/logic/choose.h"

#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/kernels/row_loop.h"

namespace isoplan::native {
namespace {

template <class T>
const T* blend(const Bool* mask, const Vector& if_true, const Vector& if_false, size_t rows,
               T* out) {
  if constexpr (std::is_integral_v<T>) {
    const auto body = [=](size_t row, T yes, T no) {
      out[row] = mask[row] ? yes : no;
      return uint64_t{0};
    };
    over_rows(rows, body, Entries<T>(if_true), Entries<T>(if_false));
  } else {
    const T* const sources[] = {if_false.as<T>(), if_true.as<T>()};
    for (size_t row = 0; row < rows; ++row) out[row] = sources[mask[row]][row];
  }
  return out;
}

}  // namespace

Vector choose(const Bool* mask, const Vector& if_true, const Vector& if_false, const Type& type,
              size_t rows, Arena& arena, void* offered) {
  Vector result{visit_entry_width(entry_width(type), [&]<class T>(Tag<T>) -> const void* {
    const bool fits = offered && sizeof(T) == sizeof(uint64_t);
    return blend(mask, if_true, if_false, rows,
                 fits ? static_cast<T*>(offered) : arena.allocate<T>(rows));
  })};
  if (if_true.valid || if_false.valid) {
    result.valid = blend(mask, {validity(if_true, rows, arena)}, {validity(if_false, rows, arena)},
                         rows, arena.allocate<Bool>(rows));
  }
  return result;
}

Literals::Literals(const Value::List& values, const Type& type)
    : type_(type), vector_(vector_of(values, type, *memory_)), size_(values.size()) {}

Vector Literals::pick(const RowIndex* codes, size_t rows, Arena& arena) const {
  const Vector coded{vector_.values, vector_.valid, codes, size_};
  return type_.is_bytes() && size_ <= rows ? coded : flatten(coded, type_, rows, arena);
}

}  // namespace isoplan::native
