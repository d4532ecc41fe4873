// A sql::Connection whose methods are those of an isoplan.engines._sql.Connection.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "engines.h"
#include "isoplan/sql/connection.h"
#include "isoplan/sql/driver/tally.h"

namespace isoplan::python {
namespace {

using sql::Statement;

class PythonConnection final : public sql::Connection {
 public:
  PythonConnection(std::string engine, nb::object connection)
      : engine_(std::move(engine)), connection_(to_handle(std::move(connection))) {}

  Value::Object versions() override {
    const nb::gil_scoped_acquire gil;
    return to_value(call("versions")).as_object();
  }
  bool begin(const Resources& resources) override {
    const nb::gil_scoped_acquire gil;
    const bool may_fail = nb::cast<bool>(call("begin", resources.threads, resources.memory_limit));
    poll_ = resources.poll;
    return may_fail;
  }
  bool has_fixed_inputs() override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(call("has_fixed_inputs"));
  }
  bool hold_inputs() override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(call("hold_inputs"));
  }
  void end() noexcept override {
    poll_ = nullptr;
    clean_up("end");
  }

  void upload(const std::string& name, const TablePtr& rows, bool whole) override {
    const nb::gil_scoped_acquire gil;
    call("_upload", name, Table{rows}, whole);
  }
  void attach(const std::string& name, const Handle& handle) override {
    const nb::gil_scoped_acquire gil;
    call("attach", name, object_of(handle));
  }
  void store(const std::string& name, const Statement& query) override {
    const nb::gil_scoped_acquire gil;
    call("store", name, query.text, query.values);
  }
  void drop(const std::string& name) noexcept override { clean_up("drop", name); }

  void query(const Statement& query, bool streams,
             FunctionRef<void(const TablePtr&)> take) override {
    const nb::gil_scoped_acquire gil;
    const nb::object parts = call("query", query.text, query.values, streams);
    try {
      for (nb::object part; !(part = call("_next", parts)).is_none();) {
        const TablePtr table = import_table(part);
        const nb::gil_scoped_release released;
        take(table);
      }
    } catch (...) {
      clean_up("_close", parts);
      throw;
    }
  }
  std::vector<uint64_t> tally(const Statement& query, const std::string& tally) override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<std::vector<uint64_t>>(call("tally", query.text, query.values, tally));
  }
  Handle keep(const Statement& query, bool may_wait) override {
    const nb::gil_scoped_acquire gil;
    return to_handle(call("keep", query.text, query.values, may_wait));
  }
  std::string explain(const Statement& query) override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<std::string>(call("explain", query.text, query.values));
  }

  bool has_table(const std::string& table) override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(call("has_table", table));
  }
  int64_t publish(const std::string& name, const std::string& table, WriteMode mode) override {
    const nb::gil_scoped_acquire gil;
    const char* how = mode == WriteMode::Create   ? "create"
                      : mode == WriteMode::Append ? "append"
                                                  : "overwrite";
    return nb::cast<int64_t>(call("publish", name, table, how));
  }

 private:
  template <class... Args>
  nb::object call(const char* method, const Args&... args) {
    return wait_for(method, nb::make_tuple(args...), true);
  }

  // A failure here must not hide the job's own, nor may a cancelled job skip this.
  template <class... Args>
  void clean_up(const char* method, const Args&... args) noexcept {
    const nb::gil_scoped_acquire gil;
    try {
      wait_for("_clean_up", nb::make_tuple(method, args...), false);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  // The method runs on the connection's own thread, so that this one can poll and interrupt it.
  nb::object wait_for(const char* method, const nb::tuple& args, bool polls) {
    const nb::object& connection = object_of(connection_);
    try {
      const nb::object future = connection.attr("_start")(method, args);
      try {
        while (!nb::cast<bool>(connection.attr("_is_done")(future))) {
          const nb::gil_scoped_release released;
          if (polls && poll_) poll_();
        }
      } catch (...) {
        connection.attr("_abandon")(future);
        throw;
      }
      return future.attr("result")();
    } catch (const nb::python_error& error) {
      throw engine_error(error, engine_);
    }
  }

  std::string engine_;
  Handle connection_;
  std::function<void()> poll_;
};

}  // namespace

void bind_sql(nb::module_& module) {
  module.def("sql_engine", [](const std::string& dialect, nb::object connection, bool keeps_order) {
    return EngineRef{sql::sql_engine(
        sql::dialects().at(dialect),
        std::make_shared<PythonConnection>(dialect, std::move(connection)), keeps_order)};
  });
  module.def("tally", [](std::string_view description, nb::handle rows, int64_t first_row) {
    const TablePtr table = import_table(rows);
    const nb::gil_scoped_release released;
    sql::Tally tally = sql::Tally::from_json(description);
    tally.add_at(table, first_row);
    return tally.totals();
  });
}

}  // namespace isoplan::python
