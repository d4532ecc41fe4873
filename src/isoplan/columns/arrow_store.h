#pragma once

#include <memory>

#include "isoplan/columns/arrow_types.h"
#include "isoplan/columns/selection.h"

namespace isoplan {

// Copies vectors into Arrow arrays of type_to_arrow(type, layout).
class ArrayBuilder {
 public:
  // Room for `expected_rows` is made at the first append; more can follow.
  static std::unique_ptr<ArrayBuilder> make(const Type& type, TextLayout layout,
                                            size_t expected_rows);
  virtual ~ArrayBuilder() = default;

  virtual void append(const Vector& vector, const Selection& selection, Arena& scratch) = 0;
  // For entries of a fixed width: where the next `count` go. Any that are there need no copying.
  virtual void* room_for(size_t /*count*/) { return nullptr; }
  // Finish an array before this nears 2 GiB, which 32-bit offsets cannot pass.
  virtual size_t bytes() const = 0;
  // Ends the builder's life.
  virtual std::shared_ptr<arrow::ArrayData> finish() = 0;
};

std::shared_ptr<arrow::ArrayData> store_vector(const Vector& vector, const Type& type, size_t rows,
                                               Arena& scratch,
                                               TextLayout layout = TextLayout::Offsets);

}  // namespace isoplan
