#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "isoplan/columns/arrow_types.h"
#include "isoplan/types/sha256.h"

// The frame hash, format 1, as docs/formats.md defines it.
namespace isoplan {

struct TableHashes {
  std::string hash;        // Of names, logical types and the multiset of rows.
  std::string order_hash;  // The same, and the order of the rows.
};

// `poll` is called now and then, and throws to cancel.
TableHashes hash_table(const TablePtr& table, std::function<void()> poll = {});
inline std::string frame_hash(const TablePtr& table) { return hash_table(table).hash; }

// Hashes a table that comes in parts, in any order and from any threads.
class TableHasher {
 public:
  explicit TableHasher(Schema schema) : schema_(std::move(schema)) {}

  void add(const arrow::RecordBatch& batch, int64_t first_row);
  // Adds a table, on all threads, after the rows so far.
  void add(const arrow::Table& table, std::function<void()> poll = {});

  int64_t rows() const { return rows_; }
  uint64_t total() const { return total_; }
  uint64_t order_total() const { return order_total_; }
  TableHashes hashes() const;

 private:
  Schema schema_;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<uint64_t> total_ = 0;
  std::atomic<uint64_t> order_total_ = 0;
};

// The last stage, from the sum over all rows to 16 hex digits. It serves any table of one schema.
class HashSeal {
 public:
  explicit HashSeal(const Schema& schema);
  std::string hash(int64_t rows, uint64_t total) const;
  std::string order_hash(int64_t rows, uint64_t total) const;

 private:
  // Each has been given all that comes before the rows.
  Sha256 of_rows_;
  Sha256 of_order_;
};

}  // namespace isoplan
