#include "isoplan/audit/frame_hash.h"

#include <algorithm>
#include <atomic>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "isoplan/columns/arrow_load.h"
#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/row_sums.h"
#include "isoplan/columns/value_code.h"
#include "isoplan/columns/workers.h"
#include "isoplan/types/format.h"
#include "isoplan/types/print.h"

namespace isoplan {
namespace {

void describe_fields(std::string& out, const std::vector<Field>& fields);

// Nullability, time unit, zone name and decimal precision are left out.
void describe_type(std::string& out, const Type& type) {
  switch (type.id()) {
    case TypeId::Boolean:
      out += "bool";
      return;
    case TypeId::Decimal:
      out += format("decimal({})", type.scale());
      return;
    case TypeId::Datetime:
      out += type.zone().empty() ? "datetime" : "instant";
      return;
    case TypeId::List:
      out += "list<";
      describe_type(out, type.element());
      break;
    case TypeId::Struct:
      out += "struct<";
      describe_fields(out, type.children());
      break;
    case TypeId::Map:
      out += "map<";
      describe_type(out, type.element().children()[0].type);
      out += ',';
      describe_type(out, type.element().children()[1].type);
      break;
    default:
      out += ascii_lower(Type(type.id()).to_string());
      return;
  }
  out += '>';
}

void describe_fields(std::string& out, const std::vector<Field>& fields) {
  std::vector<const Field*> sorted;
  sorted.reserve(fields.size());
  for (const Field& field : fields) sorted.push_back(&field);
  std::sort(sorted.begin(), sorted.end(),
            [](const Field* a, const Field* b) { return a->name < b->name; });
  for (const Field* field : sorted) {
    if (field != sorted.front()) out += ',';
    out.append(std::to_string(field->name.size())).append(":").append(field->name).append(":");
    describe_type(out, field->type);
  }
}

std::string seal(const Sha256& start, int64_t rows, uint64_t total) {
  thread_local Sha256 sha256;
  const auto digest =
      sha256.continue_from(start).update(format("\n{}\n{:016x}", rows, total)).finish();
  return to_hex({digest.data(), 8});
}

}  // namespace

HashSeal::HashSeal(const Schema& schema) {
  std::string description;
  describe_fields(description, schema.fields());
  of_rows_.update("isoplan-hash-1\n").update(description);
  of_order_.update("isoplan-order-1\n").update(description);
}

std::string HashSeal::hash(int64_t rows, uint64_t total) const {
  return seal(of_rows_, rows, total);
}

std::string HashSeal::order_hash(int64_t rows, uint64_t total) const {
  return seal(of_order_, rows, total);
}

void TableHasher::add(const arrow::RecordBatch& batch, int64_t first_row) {
  constexpr int64_t kMorselRows = 2'048;
  Arena kept;
  Arena column_arena;
  auto* sums = kept.allocate<uint64_t>(kMorselRows);
  auto* terms = kept.allocate<uint64_t>(kMorselRows);
  for (int64_t start = 0; start < batch.num_rows(); start += kMorselRows) {
    const auto rows = static_cast<size_t>(std::min(kMorselRows, batch.num_rows() - start));
    std::fill_n(sums, rows, 0);
    for (size_t i = 0; i < schema_.size(); ++i) {
      const Field& field = schema_[i];
      column_arena.reset();
      const Vector values =
          load_vector(*batch.column_data()[i], field.type, start, rows, column_arena);
      column_terms(values, field.type, name_code(field.name), rows, terms, column_arena);
      swap_terms(sums, terms, nullptr, rows, sums);
    }
    total_ += hash_total(sums, rows);
    order_total_ += isoplan::order_total(sums, rows, first_row + start);
  }
  rows_ += batch.num_rows();
}

void TableHasher::add(const arrow::Table& table, std::function<void()> poll) {
  constexpr int64_t kTaskRows = 65'536;
  const int64_t first_row = rows_;
  Workers workers(0, std::move(poll));
  workers.for_each((table.num_rows() + kTaskRows - 1) / kTaskRows, [&](size_t task, size_t) {
    int64_t row = static_cast<int64_t>(task) * kTaskRows;
    arrow::TableBatchReader reader(table.Slice(row, kTaskRows));
    while (const BatchPtr batch = check(reader.Next())) {
      add(*batch, first_row + row);
      row += batch->num_rows();
    }
  });
}

TableHashes TableHasher::hashes() const {
  const HashSeal seal(schema_);
  return {seal.hash(rows_, total_), seal.order_hash(rows_, order_total_)};
}

TableHashes hash_table(const TablePtr& table, std::function<void()> poll) {
  TableHasher hasher(schema_from_arrow(*table->schema()));
  hasher.add(*table, std::move(poll));
  return hasher.hashes();
}

}  // namespace isoplan
