#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "isoplan/io/source.h"
#include "isoplan/native/frame.h"
#include "isoplan/native/pipeline/prefetcher.h"

namespace isoplan::native {

// Where a pipeline's rows come from: a source, or else frames, one after another.
struct Feed {
  Schema schema;
  SourcePtr source;
  std::vector<Frame> frames;
  std::optional<Expr> predicate;
  int step = 0;  // The step whose result these rows are; 0 for an input.
  // Of the results. Absent unless a program may be fitted to these very rows.
  std::optional<TextLayout> layout;

  // Known when the rows are in memory, where they also outlive the pipeline.
  std::optional<size_t> rows() const;
  // The frames, with those of these columns that they have.
  Feed narrowed(const Schema& columns) const;
  // Whether a column is known to have no null, and is in the encoding that a computed one gets.
  bool is_plain_and_full(size_t column) const;
};

// Consecutive rows of a feed, which one worker takes through the pipeline.
struct Part {
  size_t number = 0;
  int64_t first_row = 0;
  size_t rows = 0;
  BatchPtr batch;
  const Frame* frame = nullptr;
  size_t frame_start = 0;

  // `column` counts among the batch's or frame's own.
  Vector load(size_t column, const Type& type, size_t start, size_t count, Arena& arena) const;
  void prefetch(size_t column, const Type& type, size_t start, size_t count,
                Prefetcher& prefetcher) const;
};

}  // namespace isoplan::native
