#pragma once

#include <functional>
#include <string>
#include <vector>

#include "isoplan/engine/engine.h"
#include "isoplan/sql/text/program.h"

namespace isoplan::sql {

// The code of a Resource error that the database raised. Its words may quote cells, so they go in
// the diagnostic's value.
inline constexpr std::string_view kEngineFailed = "engine_failed";

// What the driver asks of a database. Names of temporary tables need no quotes; others have them.
// A connection serves one job at a time, and while it waits it calls the job's `poll`.
class Connection {
 public:
  virtual ~Connection() = default;
  virtual Value::Object versions() = 0;

  // Starts a job. False if a statement must not fail, since that would spoil a caller's
  // transaction: bad values are then looked for beforehand.
  virtual bool begin(const Resources& resources) = 0;
  // After `begin`: whether a handle's rows are cheap to read again, and the same each time.
  virtual bool has_fixed_inputs() { return false; }
  // The same, if the connection can make it so until `end`. Asked before each pass over a job that
  // has no audit and no custom step.
  virtual bool hold_inputs() { return false; }
  // Follows each `begin`, whatever happened, and puts back what that changed.
  virtual void end() noexcept = 0;

  // Makes a temporary table of the rows, or, if they are not `whole`, adds them to it.
  virtual void upload(const std::string& name, const TablePtr& rows, bool whole) = 0;
  virtual void attach(const std::string& name, const Handle& handle) = 0;
  virtual void store(const std::string& name, const Statement& query) = 0;
  // Removes what one of those three made, if it got that far.
  virtual void drop(const std::string& name) noexcept = 0;

  // Gives the result in parts. Unless it `streams`, all of it is wanted in memory anyway.
  virtual void query(const Statement& query, bool streams,
                     FunctionRef<void(const TablePtr&)> take) = 0;
  // For a dialect that hashes remotely: Tally::totals, added up over all the rows of the query.
  virtual std::vector<uint64_t> tally(const Statement& query, const std::string& tally) = 0;
  // The result as a handle, which must outlive the temporary tables. If it `may_wait`, its rows can
  // be computed when they are read.
  virtual Handle keep(const Statement& query, bool may_wait) = 0;
  virtual std::string explain(const Statement& query) = 0;

  virtual bool has_table(const std::string& table) = 0;
  // Copies a temporary table's rows to a lasting one, all or none, and gives their number.
  virtual int64_t publish(const std::string& name, const std::string& table, WriteMode mode) = 0;
};

using ConnectionPtr = std::shared_ptr<Connection>;

// Runs IR in a database. With `keeps_order`, even an unaudited result has the order of its rows.
EnginePtr sql_engine(const Dialect& dialect, ConnectionPtr connection, bool keeps_order = false);

// A statement for each output of the job, under a comment with its name if there are several. Each
// input is a table of that name.
std::string to_script(const Dialect& dialect, const Job& job,
                      const std::vector<std::string>& names);

}  // namespace isoplan::sql
