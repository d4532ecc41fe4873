#include "isoplan/audit/protocol.h"

#include <algorithm>
#include <array>
#include <functional>

#include "isoplan/audit/wording.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/parse.h"
#include "isoplan/types/sha256.h"
#include "isoplan/types/suggest.h"

namespace isoplan {
namespace {

constexpr std::array<std::string_view, 4> kAuditLevels = {"off", "ends", "counts", "steps"};
constexpr std::array<std::string_view, 5> kStatuses = {"succeeded", "failed", "cancelled",
                                                       "timed_out", "unknown_outcome"};

template <class Enum>
Enum from_name(std::string_view name, std::span<const std::string_view> names,
               std::string_view noun) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  throw plan_error(
      {.code = "bad_option",
       .message = format("Unknown {} `{}`", noun, name),
       .suggestion = suggest(name, std::vector<std::string>(names.begin(), names.end()))});
}

template <class T, class Write>
Value write_each(const std::vector<T>& items, Write write) {
  Value::List list;
  list.reserve(items.size());
  for (const T& item : items) list.push_back(std::invoke(write, item));
  return list;
}

template <class Read>
auto read_each(const Value& list, Read read) {
  std::vector<decltype(read(list))> items;
  items.reserve(list.as_list().size());
  for (const Value& item : list.as_list()) items.push_back(read(item));
  return items;
}

std::optional<std::string> optional_text(const Value& object, std::string_view key) {
  const Value* member = object.find(key);
  return member && !member->is_null() ? std::optional(member->as_string()) : std::nullopt;
}

Datetime read_instant(const Value& text) {
  if (const auto instant = parse_datetime(text.as_string())) return *instant;
  throw plan_error({.code = "wrong_type", .message = "Expected a date and time in ISO 8601"});
}

Value write_shape(const Shape& shape) { return Value::List{shape.rows, shape.columns}; }

// Reports add and subtract counts, which must not overflow whatever a file says.
int64_t read_count(const Value& value, int64_t counted_before = 0) {
  constexpr int64_t kMostCounted = 1'000'000'000'000'000;
  if (value.as_int() >= 0 && value.as_int() <= kMostCounted - counted_before) return value.as_int();
  throw plan_error({.code = "wrong_type",
                    .message = "A count in the protocol is negative or impossibly large",
                    .suggestion = "use the file as the run wrote it"});
}

Shape read_shape(const Value& value) {
  const Value::List& pair = value.as_list();
  if (pair.size() != 2)
    throw plan_error({.code = "wrong_type", .message = "Expected a shape: [rows, columns]"});
  return {pair[0].is_null() ? std::nullopt : std::optional(read_count(pair[0])),
          read_count(pair[1])};
}

Value write_counts(const NamedCounts& counts) {
  return Value::Object(counts.begin(), counts.end());
}

NamedCounts read_counts(const Value& object) {
  NamedCounts counts;
  int64_t total = 0;
  for (const auto& [name, count] : object.as_object())
    total += counts.emplace_back(name, read_count(count, total)).second;
  return counts;
}

Value write_table(const TableRecord& table) {
  Value value = Value::Object{
      {"name", table.name}, {"shape", write_shape(table.shape())}, {"hash", table.hash}};
  if (table.exact_hash) value.set("exact_hash", *table.exact_hash);
  if (table.order_hash) value.set("order_hash", *table.order_hash);
  value.set("schema", table.schema.to_value());
  if (!table.resource.is_null()) value.set("resource", table.resource);
  return value;
}

TableRecord read_table(const Value& value) {
  require_known_keys(value,
                     {"name", "shape", "hash", "exact_hash", "order_hash", "schema", "resource"});
  const Value* resource = value.find("resource");
  const Schema schema = Schema::from_value(value.at("schema"));
  const Shape shape = read_shape(value.at("shape"));
  return {.name = value.at("name").as_string(),
          .schema = schema,
          .rows = shape.rows,
          .hash = optional_text(value, "hash"),
          .exact_hash = optional_text(value, "exact_hash"),
          .order_hash = optional_text(value, "order_hash"),
          .resource = resource ? *resource : Value(),
          .unnamed_columns = schema.size() == 0 ? shape.columns : 0};
}

Value write_step(const StepRecord& step) {
  Value::Object members{{"step", step.step},
                        {"operation", step.operation},
                        {"params", step.params},
                        {"section", step.section},
                        {"reason", step.reason},
                        {"after", Value::List(step.after.begin(), step.after.end())},
                        {"old_shape", write_shape(step.old_shape)},
                        {"new_shape", write_shape(step.new_shape)},
                        {"rows_changed", step.rows_changed()},
                        {"cols_changed", step.columns_changed()},
                        {"dropped", write_counts(step.dropped)},
                        {"new_nulls", write_counts(step.new_nulls)},
                        {"elapsed_seconds", step.elapsed_seconds},
                        {"output_hash", step.output_hash}};
  if (step.exact_hash) members.emplace_back("exact_hash", *step.exact_hash);
  members.insert(members.end(), step.details.begin(), step.details.end());
  return members;
}

StepRecord read_step(const Value& value) {
  StepRecord step{
      .step = static_cast<int>(value.at("step").as_int()),
      .operation = value.at("operation").as_string(),
      .params = value.at("params"),
      .section = optional_text(value, "section"),
      .reason = optional_text(value, "reason"),
      .after = read_each(value.at("after"),
                         [](const Value& number) { return static_cast<int>(number.as_int()); }),
      .old_shape = read_shape(value.at("old_shape")),
      .new_shape = read_shape(value.at("new_shape")),
      .elapsed_seconds = value.at("elapsed_seconds").as_double(),
      .output_hash = optional_text(value, "output_hash"),
      .exact_hash = optional_text(value, "exact_hash"),
      .dropped = read_counts(value.at("dropped")),
      .new_nulls = read_counts(value.at("new_nulls"))};
  const Value common = write_step(step);
  for (const auto& member : value.as_object()) {
    if (!common.find(member.first)) step.details.push_back(member);
  }
  return step;
}

std::string seal_of(const Value& document) {
  Value::Object members = document.as_object();
  std::erase_if(members, [](const auto& member) { return member.first == "sha256"; });
  return sha256_hex(to_canonical_json(members));
}

}  // namespace

AuditLevel parse_audit_level(std::string_view name) {
  return from_name<AuditLevel>(name, kAuditLevels, "audit level");
}

std::string_view audit_level_name(AuditLevel level) {
  return kAuditLevels.at(static_cast<size_t>(level));
}

std::string_view Protocol::status_name() const { return kStatuses.at(static_cast<size_t>(status)); }

std::optional<std::string> Protocol::input_hash() const {
  return inputs.empty() ? std::nullopt : inputs.front().hash;
}

std::optional<std::string> Protocol::output_hash() const {
  return outputs.empty() ? std::nullopt : outputs.front().hash;
}

const StepRecord* Protocol::step_before(const StepRecord& step) const {
  const int number = step.after.empty() ? 0 : step.after.front();
  if (number < 1 || static_cast<size_t>(number) > steps.size()) return nullptr;
  return steps[number - 1].step < step.step ? &steps[number - 1] : nullptr;
}

const TableRecord* Protocol::first_input_of(int step) const {
  if (step < 1 || static_cast<size_t>(step) > steps.size()) return nullptr;
  const StepRecord* first = &steps[step - 1];
  while (const StepRecord* earlier = step_before(*first)) first = earlier;
  const Value details = first->details;
  const Value* name = details.find("input");
  const auto found = std::find_if(inputs.begin(), inputs.end(), [&](const TableRecord& input) {
    return !name || *name == Value(input.name);
  });
  return found == inputs.end() ? nullptr : &*found;
}

Value Protocol::to_value() const {
  Value document = new_document("protocol");
  document.set("run_id", run_id)
      .set("status", status_name())
      .set("failure", failure)
      .set("created_at", to_iso_text(created_at))
      .set("elapsed_seconds", elapsed_seconds)
      .set("audit", audit_level_name(audit))
      .set("engine", engine)
      .set("versions", versions)
      .set("fingerprint", fingerprint)
      .set("params", params)
      .set("as_of", to_iso_text(as_of))
      .set("seed", seed)
      .set("metadata", metadata)
      .set("correlation", correlation)
      .set("input", inputs.empty() ? Value()
                                   : Value::Object{{"hash", input_hash()},
                                                   {"shape", write_shape(inputs.front().shape())}})
      .set("inputs", write_each(inputs, write_table))
      .set("steps", write_each(steps, write_step))
      .set("outputs", write_each(outputs, write_table))
      .set("gates", write_each(gates, &GateResult::to_value))
      .set("diagnostics", write_each(diagnostics, &Diagnostic::to_value))
      .set("plan", plan)
      .set("lineage", lineage ? lineage() : Value());
  document.set("sha256", broken_seal ? *broken_seal : seal_of(document));
  return document;
}

Protocol Protocol::from_value(const Value& document) {
  require_document(document, "protocol");
  const Value& lineage = document.at("lineage");
  const std::string stated = optional_text(document, "sha256").value_or("");
  return {.run_id = document.at("run_id").as_string(),
          .created_at = read_instant(document.at("created_at")),
          .status = from_name<Status>(document.at("status").as_string(), kStatuses, "status"),
          .elapsed_seconds = document.at("elapsed_seconds").as_double(),
          .audit = parse_audit_level(document.at("audit").as_string()),
          .engine = document.at("engine").as_string(),
          .versions = document.at("versions").as_object(),
          .plan = document.at("plan"),
          .fingerprint = document.at("fingerprint").as_string(),
          .params = document.at("params").as_object(),
          .as_of = read_instant(document.at("as_of")),
          .seed = document.at("seed").as_int(),
          .metadata = document.at("metadata").as_object(),
          .correlation = document.at("correlation").as_object(),
          .inputs = read_each(document.at("inputs"), read_table),
          .steps = read_each(document.at("steps"), read_step),
          .outputs = read_each(document.at("outputs"), read_table),
          .gates = read_each(document.at("gates"), GateResult::from_value),
          .diagnostics = read_each(document.at("diagnostics"), Diagnostic::from_value),
          .failure = document.at("failure"),
          .lineage = lineage.is_null() ? std::function<Value()>() : [lineage] { return lineage; },
          .broken_seal = stated == seal_of(document) ? std::nullopt : std::optional(stated)};
}

std::string Protocol::to_json(int indent) const { return isoplan::to_json(to_value(), indent); }

Protocol Protocol::from_json(std::string_view text) { return from_value(parse_json(text)); }

}  // namespace isoplan
