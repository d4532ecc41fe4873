#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "isoplan/audit/frame_hash.h"
#include "isoplan/columns/arrow_status.h"
#include "isoplan/io/source.h"

namespace isoplan::python {
namespace {

constexpr const char* kStreamCapsule = "arrow_array_stream";
constexpr const char* kSchemaCapsule = "arrow_schema";

template <class Abi>
Abi* content_of(nb::handle capsule, const char* name) {
  void* content = PyCapsule_GetPointer(capsule.ptr(), name);
  if (!content) throw nb::python_error();
  return static_cast<Abi*>(content);
}

template <class Abi>
nb::capsule empty_capsule(const char* name) {
  return nb::capsule(new Abi{}, name, [](void* content) noexcept {
    const std::unique_ptr<Abi> owned(static_cast<Abi*>(content));
    if (owned->release) owned->release(owned.get());
  });
}

// pyarrow's public C functions. The module is built for pyarrow's own libarrow, so a table can
// cross as it is, where a stream would rebuild each chunk of each column.
template <class Function>
Function* pyarrow_function(const char* name) {
  const nb::object capsule = nb::module_::import_("pyarrow.lib").attr("__pyx_capi__")[name];
  return reinterpret_cast<Function*>(content_of<void>(capsule, PyCapsule_GetName(capsule.ptr())));
}

TablePtr (*unwrap_pyarrow)(PyObject*) = nullptr;  // Null for any other object.
PyObject* (*wrap_pyarrow)(const TablePtr&) = nullptr;

Any to_pyarrow(const Table& table) {
  PyObject* wrapped = wrap_pyarrow(table.table);
  if (!wrapped) throw nb::python_error();
  return nb::steal(wrapped);
}

nb::object export_table(const Table& table, nb::handle /*requested_schema*/) {
  nb::capsule capsule = empty_capsule<ArrowArrayStream>(kStreamCapsule);
  check(arrow::ExportRecordBatchReader(std::make_shared<arrow::TableBatchReader>(table.table),
                                       content_of<ArrowArrayStream>(capsule, kStreamCapsule)));
  return capsule;
}

nb::object export_schema(const Schema& schema) {
  arrow::FieldVector fields;
  for (const Field& field : schema) {
    fields.push_back(arrow::field(field.name, type_to_arrow(field.type), field.nullable));
  }
  nb::capsule capsule = empty_capsule<ArrowSchema>(kSchemaCapsule);
  check(arrow::ExportSchema(arrow::Schema(std::move(fields)),
                            content_of<ArrowSchema>(capsule, kSchemaCapsule)));
  return capsule;
}

Schema import_schema(nb::handle object) {
  const nb::object capsule = object.attr("__arrow_c_schema__")();
  const auto imported =
      check(arrow::ImportSchema(content_of<ArrowSchema>(capsule, kSchemaCapsule)));
  // Unlike a table's, a schema that stands alone is a contract, so its nullability counts.
  std::vector<Field> fields = schema_from_arrow(*imported).fields();
  for (int i = 0; i < imported->num_fields(); ++i)
    fields[i].nullable = imported->field(i)->nullable();
  return Schema(std::move(fields));
}

Any fields_of(const Schema& schema) {
  Value::List fields;
  for (const Field& field : schema) {
    fields.emplace_back(
        Value::List{field.name, field.type.to_string(), field.nullable, field.description});
  }
  return to_python(Value(std::move(fields)));
}

Table read_file(const std::string& path, nb::handle options) {
  const SourcePtr source = file_source(path, to_value(options).as_object());
  const nb::gil_scoped_release released;
  return {read_table(*source)};
}

Any hashes_of(const Table& table) {
  TableHashes hashes;
  {
    const nb::gil_scoped_release released;
    hashes = hash_table(table.table, check_signals);
  }
  return nb::make_tuple(hashes.hash, hashes.order_hash);
}

}  // namespace

TablePtr import_table(nb::handle object) {
  if (nb::isinstance<Table>(object)) return nb::cast<const Table&>(object).table;
  if (TablePtr table = unwrap_pyarrow(object.ptr()); table && nb::cast<bool>(object.attr("is_cpu")))
    return table;
  const nb::object capsule = object.attr("__arrow_c_stream__")();
  auto* stream = content_of<ArrowArrayStream>(capsule, kStreamCapsule);

  // The producer may be running a query, on threads that need the GIL.
  const nb::gil_scoped_release released;
  auto opened = arrow::ImportRecordBatchReader(stream);
  if (!opened.ok()) {
    throw unsupported_error(
        {.code = "not_a_table",
         .message = "The data cannot be read as a table: " + opened.status().message(),
         .suggestion = "give a table of named columns, each of a type that Arrow has"});
  }
  arrow::RecordBatchReader& reader = **opened;
  constexpr size_t kBatchesBetweenSignals = 16;
  arrow::RecordBatchVector batches;
  while (BatchPtr batch = check(reader.Next())) {
    batches.push_back(std::move(batch));
    if (batches.size() % kBatchesBetweenSignals == 0) check_signals();
  }
  return check(arrow::Table::FromRecordBatches(reader.schema(), batches));
}

void bind_tables(nb::module_& module) {
  using namespace nb::literals;
  unwrap_pyarrow = pyarrow_function<TablePtr(PyObject*)>("pyarrow_unwrap_table");
  wrap_pyarrow = pyarrow_function<PyObject*(const TablePtr&)>("pyarrow_wrap_table");
  nb::class_<Schema>(module, "Schema")
      .def_static("from_value",
                  [](nb::handle value) { return Schema::from_value(to_value(value)); })
      .def_static("from_arrow", import_schema)
      .def_static("from_json", &Schema::from_json)
      .def("to_value", [](const Schema& schema) { return to_python(schema.to_value()); })
      .def("to_json", &Schema::to_json)
      .def("fingerprint", &Schema::fingerprint)
      .def("fields", fields_of)
      .def("__arrow_c_schema__", export_schema);

  nb::class_<Table>(module, "Table")
      .def_static("from_arrow", [](nb::handle object) { return Table{import_table(object)}; })
      .def_static("from_file", read_file)
      .def("schema", [](const Table& table) { return schema_from_arrow(*table.table->schema()); })
      .def("rows", [](const Table& table) { return table.table->num_rows(); })
      .def("hashes", hashes_of)
      .def("to_pyarrow", to_pyarrow)
      .def("__arrow_c_stream__", export_table, "requested_schema"_a = nb::none());

  module.def("type_name", [](std::string_view text) { return Type::parse(text).to_string(); });
  module.def("arrow_type_name", [](nb::handle object) {
    const nb::object capsule = object.attr("__arrow_c_schema__")();
    const auto type = check(arrow::ImportType(content_of<ArrowSchema>(capsule, kSchemaCapsule)));
    return type_from_arrow(*type).to_string();
  });
}

}  // namespace isoplan::python
