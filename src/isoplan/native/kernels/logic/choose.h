#pragma once

#include <memory>

#include "isoplan/columns/vector.h"

namespace isoplan::native {

// Each row from one flat vector where the mask is true, else from the other. `offered` is
// as in KernelCall.
Vector choose(const Bool* mask, const Vector& if_true, const Vector& if_false, const Type& type,
              size_t rows, Arena& arena, void* offered = nullptr);

// The validity of a flat vector, spelled out.
inline const Bool* validity(const Vector& vector, size_t rows, Arena& arena) {
  return vector.valid ? vector.valid : arena.filled<Bool>(rows, 1);
}

// Literals as a flat vector that a kernel keeps. Cheap to copy.
class Literals {
 public:
  Literals(const Value::List& values, const Type& type);

  const Vector& vector() const { return vector_; }
  RowIndex size() const { return size_; }
  // Row i is literal codes[i]. A few texts stay a dictionary, to be hashed and written once each.
  Vector pick(const RowIndex* codes, size_t rows, Arena& arena) const;

 private:
  std::shared_ptr<Arena> memory_ = std::make_shared<Arena>();
  Type type_;
  Vector vector_;
  RowIndex size_;
};

}  // namespace isoplan::native
