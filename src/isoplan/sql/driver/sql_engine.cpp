#include <algorithm>

#include "isoplan/ir/graph.h"
#include "isoplan/sql/connection.h"
#include "isoplan/sql/driver/execution.h"
#include "isoplan/sql/driver/table_writer.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

const Dialect* hasty(const Dialect& dialect) { return dialect.hasty ? &*dialect.hasty : &dialect; }

bool has_custom_step(const Job& job) {
  std::vector<ir::NodePtr> roots;
  roots.reserve(job.outputs.size());
  for (const Job::Output& output : job.outputs) roots.push_back(output.node);
  return std::ranges::any_of(ir::inputs_first(roots), [](const ir::NodePtr& node) {
    return node->as<ir::Custom>() != nullptr;
  });
}

// The span of one job on a connection.
class Visit {
 public:
  Visit(Connection& connection, const Resources& resources)
      : connection_(connection), may_fail_(connection.begin(resources)) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { connection_.end(); }

  bool may_fail() const { return may_fail_; }

 private:
  Connection& connection_;
  bool may_fail_;
};

class SqlEngine final : public Engine {
 public:
  SqlEngine(const Dialect& dialect, ConnectionPtr connection, bool keeps_order)
      : dialect_(dialect), connection_(std::move(connection)), keeps_order_(keeps_order) {}

  std::string name() const override { return dialect_.name; }
  Value::Object versions() const override { return connection_->versions(); }

  // A database's error says nothing that can be relied on. So after any, a second pass counts the
  // bad values and finds the first. If there is none, the database had only moved a check ahead of
  // a filter, and that pass gives the result.
  JobResult execute(const Job& job) override {
    const Visit visit(*connection_, job.resources);
    std::optional<Error> after_writing;
    if (visit.may_fail()) {
      Execution quick(*hasty(dialect_), *connection_, job, options(job, Faults::Raise));
      try {
        return quick.run();
      } catch (const Error& error) {
        if (error.first().code != kEngineFailed || !(quick.can_raise() || dialect_.hasty)) throw;
        if (quick.has_written()) after_writing = error;
      }
    }
    JobResult result = Execution(dialect_, *connection_, job, options(job, Faults::Count)).run();
    if (after_writing) throw Error(*after_writing);
    return result;
  }

  std::unique_ptr<Writer> open_table(const Destination& destination, const Schema&) override {
    return std::make_unique<TableWriter>(dialect_, connection_, destination, new_table_prefix());
  }

  std::string explain(const Job& job, bool own_plan) override {
    std::optional<Visit> visit;
    if (own_plan) visit.emplace(*connection_, job.resources);
    return Execution(*hasty(dialect_), *connection_, job, options(job, Faults::Raise, own_plan))
        .explain(own_plan);
  }

 private:
  TranslationOptions options(const Job& job, Faults faults, bool is_visiting = true) const {
    const bool is_audited = job.count_joins || job.digest_inputs;
    const bool is_fixed =
        connection_->has_fixed_inputs() ||
        (is_visiting && !is_audited && !has_custom_step(job) && connection_->hold_inputs());
    TranslationOptions options{
        .faults = faults, .keeps_order = keeps_order_ || is_audited, .has_fixed_inputs = is_fixed};
    for (const Job::Output& output : job.outputs) {
      options.stays_in_database.push_back(output.writer
                                              ? dynamic_cast<TableWriter*>(output.writer) != nullptr
                                              : job.return_handles && dialect_.has_handles);
    }
    return options;
  }

  const Dialect& dialect_;
  ConnectionPtr connection_;
  bool keeps_order_;
};

}  // namespace

EnginePtr sql_engine(const Dialect& dialect, ConnectionPtr connection, bool keeps_order) {
  return std::make_shared<SqlEngine>(dialect, std::move(connection), keeps_order);
}

std::string to_script(const Dialect& dialect, const Job& job,
                      const std::vector<std::string>& names) {
  std::vector<std::string> statements;
  for (const Job::Output& output : job.outputs) {
    const Job single{.outputs = {output}, .inputs = job.inputs};
    Program program(*hasty(dialect), Program::Use::Script);
    const Translation translation = translate(single, program, {.stays_in_database = {true}});
    std::string text =
        names.size() > 1 ? format("-- Output {}\n", plain_name(names[statements.size()])) : "";
    for (const std::string& note : translation.notes) text += format("-- {}\n", note);
    statements.push_back(text + program.stages().rbegin()->second.statement.text);
  }
  return join(statements, ";\n\n");
}

}  // namespace isoplan::sql
