#include "isoplan/audit/openlineage.h"

#include <algorithm>

#include "isoplan/audit/wording.h"
#include "isoplan/ir/lineage.h"
#include "isoplan/types/display.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

constexpr std::string_view kProducer = "pkg:pypi/isoplan@" ISOPLAN_VERSION;

Value facet(std::string_view name, std::string_view version, Value::Object members) {
  members.insert(
      members.begin(),
      {{"_producer", kProducer},
       {"_schemaURL",
        format("https://openlineage.io/spec/facets/{1}/{0}.json#/$defs/{0}", name, version)}});
  return members;
}

// OpenLineage's name for the first of a dependency's kinds.
std::string_view subtype_of(std::string_view kinds) {
  constexpr std::pair<std::string_view, std::string_view> kSubtypes[] = {
      {"join", "JOIN"},      {"set_membership", "JOIN"}, {"grouping", "GROUP_BY"},
      {"pivot", "GROUP_BY"}, {"ordering", "SORT"},       {"window", "WINDOW"}};
  for (const auto& [kind, subtype] : kSubtypes) {
    if (kinds.starts_with(kind)) return subtype;
  }
  return "FILTER";
}

class Events {
 public:
  Events(const Protocol& protocol, const std::string& job_namespace, const std::string& job_name)
      : protocol_(protocol), namespace_(job_namespace), job_(job_name) {
    if (protocol.lineage) lineage_ = Lineage::from_value(protocol.lineage());
  }

  Value event(bool is_end) const {
    using enum Protocol::Status;
    const Protocol::Status status = protocol_.status;
    Datetime time = protocol_.created_at;
    if (is_end)
      time.ticks += static_cast<int64_t>(protocol_.elapsed_seconds *
                                         static_cast<double>(ticks_per_second(time.unit)));
    Value::List inputs;
    for (const TableRecord& input : protocol_.inputs)
      inputs.push_back(is_end ? input_dataset(input) : dataset(input));
    Value::List outputs;
    for (size_t i = 0; is_end && i < protocol_.outputs.size(); ++i)
      outputs.push_back(output_dataset(protocol_.outputs[i]));
    return Value::Object{
        {"eventType", !is_end               ? "START"
                      : status == Succeeded ? "COMPLETE"
                      : status == Cancelled ? "ABORT"
                                            : "FAIL"},
        {"eventTime", to_iso_text(time)},
        {"producer", kProducer},
        {"schemaURL", "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"},
        {"run", Value::Object{{"runId", protocol_.run_id}, {"facets", run_facets(is_end)}}},
        {"job", Value::Object{{"namespace", namespace_}, {"name", job_}}},
        {"inputs", std::move(inputs)},
        {"outputs", std::move(outputs)}};
  }

 private:
  Value run_facets(bool is_end) const {
    const Value versions = protocol_.versions;
    const Value* version = versions.find(protocol_.engine) ? versions.find(protocol_.engine)
                                                           : versions.find("isoplan");
    Value facets = Value::Object{
        {"processing_engine", facet("ProcessingEngineRunFacet", "1-1-1",
                                    {{"name", protocol_.engine},
                                     {"version", version ? version->to_text() : "unknown"}})}};
    if (is_end && protocol_.status != Protocol::Status::Succeeded &&
        !protocol_.diagnostics.empty()) {
      facets.set("errorMessage", facet("ErrorMessageRunFacet", "1-0-1",
                                       {{"message", protocol_.diagnostics.back().to_string()},
                                        {"programmingLanguage", "C++"}}));
    }
    return facets;
  }

  // A file is known by its path, and a table in memory by the job and its name there.
  Value identity(const TableRecord& table) const {
    const Value* path = table.resource.find("path");
    if (!path) return Value::Object{{"namespace", namespace_}, {"name", job_ + "." + table.name}};
    return Value::Object{{"namespace", "file"}, {"name", *path}};
  }

  Value dataset(const TableRecord& table, Value facets = Value::Object()) const {
    Value::List fields;
    for (const Field& field : table.schema)
      fields.emplace_back(Value::Object{{"name", field.name}, {"type", field.type.to_string()}});
    facets.set("schema", facet("SchemaDatasetFacet", "1-2-0", {{"fields", std::move(fields)}}));
    if (table.hash)
      facets.set("version",
                 facet("DatasetVersionDatasetFacet", "1-0-1", {{"datasetVersion", *table.hash}}));
    return identity(table).set("facets", std::move(facets));
  }

  Value input_dataset(const TableRecord& input) const {
    Value facets = Value::Object();
    if (input.rows) {
      facets.set("dataQualityMetrics",
                 facet("DataQualityMetricsInputDatasetFacet", "1-0-3",
                       {{"rowCount", *input.rows}, {"columnMetrics", Value::Object()}}));
    }
    // OpenLineage hangs assertions on an input, so a gate's go on the one that its branch starts
    // from.
    Value::List assertions;
    for (const GateResult& gate : protocol_.gates) {
      if (gate.rules.empty() || protocol_.first_input_of(gate.step) != &input) continue;
      for (const auto& rule : gate.rules) {
        assertions.emplace_back(Value::Object{
            {"assertion", rule.type},
            {"success", rule.passed},
            {"name", gate.name + ": " + rule.name},
            {"actual", format("{} of {} in violation", rule.violations, rule.evaluated)}});
      }
    }
    if (!assertions.empty()) {
      facets.set("dataQualityAssertions", facet("DataQualityAssertionsDatasetFacet", "1-1-0",
                                                {{"assertions", std::move(assertions)}}));
    }
    return dataset(input).set("inputFacets", std::move(facets));
  }

  Value output_dataset(const TableRecord& output) const {
    Value facets = Value::Object();
    if (!lineage_.outputs.empty())
      facets.set("columnLineage", column_lineage(lineage_.output(output.name)));
    Value::Object statistics;
    if (output.rows) statistics.emplace_back("rowCount", *output.rows);
    if (const Value* bytes = output.resource.find("bytes")) statistics.emplace_back("size", *bytes);
    return dataset(output, std::move(facets))
        .set("outputFacets",
             Value::Object{{"outputStatistics", facet("OutputStatisticsOutputDatasetFacet", "1-0-2",
                                                      std::move(statistics))}});
  }

  Value column_lineage(const Lineage::Output& output) const {
    std::vector<Value::List> by_column(output.columns.size());
    Value::List of_rows;
    for (const LineageEdge& edge : lineage_edges(lineage_)) {
      if (&lineage_.outputs[edge.output] != &output) continue;
      const Lineage::Field& source = lineage_.fields[edge.field];
      const auto input =
          std::find_if(protocol_.inputs.begin(), protocol_.inputs.end(),
                       [&](const TableRecord& table) { return table.name == source.input; });
      if (input == protocol_.inputs.end()) continue;
      const Value transformation = edge.kinds.empty()
                                       ? direct(output.columns[*edge.column])
                                       : Value::Object{{"type", "INDIRECT"},
                                                       {"subtype", subtype_of(edge.kinds)},
                                                       {"description", edge.kinds}};
      (edge.column ? by_column[*edge.column] : of_rows)
          .push_back(identity(*input)
                         .set("field", source.column)
                         .set("transformations", Value::List{transformation}));
    }
    Value::Object fields;
    for (const Lineage::Column& column : output.columns) {
      fields.emplace_back(column.name,
                          Value::Object{{"inputFields", std::move(by_column[fields.size()])}});
    }
    return facet("ColumnLineageDatasetFacet", "1-2-0",
                 {{"fields", std::move(fields)}, {"dataset", std::move(of_rows)}});
  }

  Value direct(const Lineage::Column& column) const {
    const Lineage::Field* field = &lineage_.fields[column.field];
    while (field->derivation == "renamed" && !field->sources.empty())
      field = &lineage_.fields[field->sources.front()];
    const char* subtype = field->step == 0                    ? "IDENTITY"
                          : field->derivation == "aggregated" ? "AGGREGATION"
                                                              : "TRANSFORMATION";
    // It is repeated for each source, and a long formula has many.
    constexpr size_t kLongest = 500;
    return Value::Object{{"type", "DIRECT"},
                         {"subtype", subtype},
                         {"description", shortened(column.formula, kLongest)}};
  }

  const Protocol& protocol_;
  const std::string& namespace_;
  const std::string& job_;
  Lineage lineage_;
};

}  // namespace

Value to_openlineage(const Protocol& protocol, const std::string& job_namespace,
                     std::string job_name) {
  if (job_name.empty()) job_name = "plan-" + protocol.fingerprint.substr(0, 16);
  const Events events(protocol, job_namespace, job_name);
  return Value::List{events.event(false), events.event(true)};
}

}  // namespace isoplan
