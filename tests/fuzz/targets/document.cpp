// The input is a plan, schema or protocol file.
#include "isoplan/audit/openlineage.h"
#include "isoplan/audit/report.h"
#include "isoplan/ir/lineage.h"
#include "isoplan/plan/dry_run.h"
#include "isoplan/types/json.h"
#include "target.h"

namespace isoplan::fuzz {
namespace {

void require_no_script(const std::string& page) {
  require(page.find("<script") == std::string::npos, "users' text stays text in HTML");
}

void check_plan(const Pipeline& plan) {
  const std::string saved = plan.to_json();
  const Pipeline again = Pipeline::from_json(saved);
  require(again.to_json() == saved, "a saved plan reads back: " + saved);
  require(again.fingerprint() == plan.fingerprint(), "and keeps its fingerprint: " + saved);
  require(!plan.to_python().empty(), "each plan has Python source");
  require_no_script(plan_fragment(plan));

  LowerOptions options;
  for (const Pipeline::Input& input : plan.inputs()) {
    if (!input.schema) options.inputs.emplace(input.name, sample_schema());
  }
  const auto lowered = unless_refused([&] { return lower(plan, options); });
  if (!lowered) return;
  for (const Diagnostic& found : lowered->diagnostics) {
    require(found.code != internal_error("").first().code, "no internal error: " + found.message);
  }
  require(!describe_dry_run(plan, *lowered).summary(true, true).empty(), "it can be described");
}

void check_protocol(const Protocol& protocol) {
  const std::string saved = protocol.to_json();
  require(Protocol::from_json(saved).to_json() == saved, "a saved protocol reads back");
  // The parts that are kept as plain JSON are checked only when they are used.
  unless_refused([&] { return protocol.summary(); });
  unless_refused([&] { return protocol.to_csv(); });
  unless_refused([&] { return to_openlineage(protocol); });
  if (const auto page = unless_refused([&] { return report_page(protocol); })) {
    require_no_script(*page);
  }
  if (!protocol.lineage) return;
  if (const auto lineage =
          unless_refused([&] { return Lineage::from_value(protocol.lineage()); })) {
    unless_refused([&] { return lineage->to_text() + lineage->to_mermaid() + lineage->to_dot(); });
  }
}

}  // namespace

void document(std::string_view input) {
  if (const auto protocol = unless_refused([&] { return Protocol::from_json(input); })) {
    check_protocol(*protocol);
  } else if (const auto plan = unless_refused([&] { return Pipeline::from_json(input); })) {
    check_plan(*plan);
  } else if (const auto schema = unless_refused([&] { return Schema::from_json(input); })) {
    require(Schema::from_json(schema->to_json()) == *schema, "a saved schema reads back");
  }
}

}  // namespace isoplan::fuzz
