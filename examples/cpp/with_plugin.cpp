// Registers a function and an engine, uses them, and checks the engine against the corpus.
//
//     with_plugin PREFIX/share/isoplan/corpus
#include <cstdio>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <isoplan/plugins.h>

using namespace isoplan;

namespace {

// An engine gets a job of typed operators. This one hands it on, with one thread.
class GentleEngine : public Engine {
 public:
  std::string name() const override { return "gentle"; }
  Value::Object versions() const override { return {}; }
  JobResult execute(const Job& job) override {
    Job slow = job;
    slow.resources.threads = 1;
    return native_engine()->execute(slow);
  }
};

Plugin clinic() {
  return {.engines = {{"gentle", [] { return std::make_shared<GentleEngine>(); }}},
          .functions = {formula_function("clinic.bmi", {operand("kg"), operand("m")},
                                         expr("round(kg / (m * m), 1)"))}};
}

TablePtr one_weight(double kg) {
  const auto column = arrow::MakeArrayFromScalar(arrow::DoubleScalar(kg), 1).ValueOrDie();
  return arrow::Table::Make(arrow::schema({arrow::field("kg", column->type())}), {column});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("Usage: with_plugin CORPUS\n", stderr);
    return 2;
  }
  try {
    register_plugin({.name = "clinic", .version = "1.0", .isoplan_versions = "~=0.1.0"}, clinic());

    const EnginePtr engine = engines().at("gentle").make();
    const Plan plan = Plan().then("derive", {{"bmi", expr("clinic.bmi(kg, 1.8)")}});
    const RunResult result = process(plan, one_weight(81), {.engine = engine});
    std::printf("BMI %s\n", column_values(*result.table(), 1).front().to_text().c_str());

    const auto report = conformance::check_engine(conformance::load_cases(argv[1]), engine);
    std::printf("%zu cases passed, %zu failed\n", report.passed, report.faults.size());
    for (const std::string& fault : report.faults) std::puts(fault.c_str());
    return report.faults.empty() ? 0 : 1;
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
