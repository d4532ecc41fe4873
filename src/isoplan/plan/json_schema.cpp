#include "isoplan/plan/json_schema.h"

#include "isoplan/plan/rules.h"
#include "isoplan/plan/verb.h"
#include "isoplan/types/json.h"

namespace isoplan {
namespace {

using Kind = VerbParam::Kind;

// All that does not depend on a registry.
constexpr std::string_view kFrame = R"json({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "title": "An isoplan plan",
  "type": "object",
  "required": ["format", "version"],
  "additionalProperties": false,
  "properties": {
    "$schema": {"type": "string"},
    "format": {"const": "isoplan.plan"},
    "version": {"const": 1},
    "input": {"type": ["string", "null"], "default": "data",
              "description": "The name of the input that the first step takes."},
    "schemas": {"type": "object", "additionalProperties": {"$ref": "#/definitions/schema"},
                "description": "The declared schema of each input, by its name."},
    "steps": {"type": "array", "items": {"$ref": "#/definitions/step"}},
    "outputs": {"type": "array", "description": "Named results, in place of the last step's.",
                "items": {"type": "object", "required": ["name", "from"], "additionalProperties": false,
                          "properties": {"name": {"type": "string"}, "from": {"$ref": "#/definitions/rows"}}}}
  },
  "definitions": {
    "step": {
      "type": "object", "required": ["verb"], "additionalProperties": false,
      "properties": {
        "args": {"type": "object"},
        "section": {"type": ["string", "null"], "description": "A heading in the protocol."},
        "reason": {"type": ["string", "null"], "description": "Why the step is there."},
        "from": {"$ref": "#/definitions/rows"},
        "id": {"type": ["string", "null"], "description": "A label for later steps and outputs."}
      }
    },
    "rule": {"type": "object", "required": ["rule"], "properties": {}},
    "rows": {"description": "The name of an input, or the id of an earlier step.",
             "type": ["string", "object"], "required": ["step"], "additionalProperties": false,
             "properties": {"step": {"type": "string"}}},
    "parameter": {"description": "A value that each run supplies, such as {\"expr\": \":minimum\"}.",
                  "type": "object", "required": ["expr"], "additionalProperties": false,
                  "properties": {"expr": {"type": "string", "pattern": "^:"}}},
    "tagged": {"type": "object", "minProperties": 1, "maxProperties": 1,
               "additionalProperties": {"type": "string"},
               "propertyNames": {"enum": ["$date", "$time", "$datetime", "$duration", "$decimal", "$bytes", "$float"]}},
    "untagged": {"not": {"$ref": "#/definitions/tagged"}},
    "number": {"anyOf": [{"type": "number"},
                         {"allOf": [{"$ref": "#/definitions/tagged"}], "propertyNames": {"enum": ["$decimal", "$float"]}}]},
    "value": {"anyOf": [{"not": {"type": "object"}}, {"$ref": "#/definitions/tagged"}]},
    "names": {"type": ["string", "array"], "items": {"type": "string"}},
    "booleans": {"type": ["boolean", "array"], "items": {"type": "boolean"}},
    "mapping": {"type": ["object", "array"], "allOf": [{"$ref": "#/definitions/untagged"}],
                "items": {"type": "array", "minItems": 2, "maxItems": 2}},
    "type": {"type": "string",
             "examples": ["Boolean", "Int64", "Float64", "Decimal(12,2)", "String", "Date", "Datetime", "List(String)"]},
    "field": {"type": ["string", "object"], "required": ["type"], "additionalProperties": false,
              "properties": {"name": {"type": "string"}, "type": {"$ref": "#/definitions/type"},
                             "nullable": {"type": "boolean"}, "description": {"type": "string"}}},
    "schema": {"type": ["object", "array"], "additionalProperties": {"$ref": "#/definitions/field"},
               "allOf": [{"$ref": "#/definitions/untagged"}],
               "items": {"allOf": [{"$ref": "#/definitions/field"}], "type": "object", "required": ["name"]}},
    "expression": {"description": "An expression as text, such as \"age >= :minimum_age\".",
                   "anyOf": [{"$ref": "#/definitions/value"}, {"type": "object", "required": ["type"]}]},
    "filter": {"allOf": [{"$ref": "#/definitions/expression"}], "not": {"type": "null"}},
    "key": {"type": ["string", "object"], "required": ["expr"], "additionalProperties": false,
            "properties": {"name": {"type": "string"}, "expr": {"$ref": "#/definitions/expression"}}},
    "keys": {"anyOf": [{"$ref": "#/definitions/key"}, {"type": "array", "items": {"$ref": "#/definitions/key"}}]},
    "expressions": {"items": {"$ref": "#/definitions/key"},
                    "additionalProperties": {"$ref": "#/definitions/expression"}},
    "check": {"if": {"type": "string"}, "else": {"$ref": "#/definitions/rule"}},
    "rules": {"if": {"type": "array"}, "then": {"items": {"$ref": "#/definitions/check"}},
              "else": {"$ref": "#/definitions/check"}}
  }
})json";

Value one(const char* key, Value value) { return Value::Object{{key, std::move(value)}}; }
Value of_type(const char* type) { return one("type", type); }
Value defined(const std::string& name) { return one("$ref", "#/definitions/" + name); }

struct Forms {
  Value own;
  bool takes_parameter = true;
};

Forms forms_of(const VerbParam& param) {
  switch (param.kind) {
    case Kind::Column:
    case Kind::NewColumn:
    case Kind::Name:
    case Kind::Text:
      return {param.choices.empty() ? of_type("string") : one("enum", param.choices)};
    case Kind::EachColumn:
    case Kind::Columns:
    case Kind::Names:
      return {defined("names")};
    case Kind::Boolean:
      return {of_type("boolean")};
    case Kind::Booleans:
      return {defined("booleans")};
    case Kind::Integer:
      return {of_type("integer")};
    case Kind::Number:
      return {defined("number")};
    case Kind::Literal:
      return {defined("value")};
    case Kind::List:
      return {of_type("array")};
    case Kind::Mapping:
      return {defined("mapping")};
    case Kind::TypeName:
      return {defined("type")};
    case Kind::Keys:
      return {defined("keys"), false};
    case Kind::Schema:
      return {defined("schema"), false};
    case Kind::Expression:
      return {defined(param.name == "filter" ? "filter" : "expression"), false};
    case Kind::NamedExpressions:
      return {defined("expressions"), false};
    case Kind::Rules:
      return {defined("rules"), false};
    case Kind::Plan:
      return {defined("rows"), false};
    case Kind::Custom:
      break;
  }
  return {of_type("string"), false};
}

Value argument_schema(const VerbParam& param) {
  const auto [own, takes_parameter] = forms_of(param);
  Value::List forms{own};
  if (takes_parameter) forms.push_back(defined("parameter"));
  const bool takes_null =
      param.default_value && (param.default_value->is_null() || param.kind == Kind::Keys);
  if (takes_null) forms.push_back(of_type("null"));
  Value schema = one("anyOf", std::move(forms));
  return param.default_value ? schema.set("default", *param.default_value) : schema;
}

// `members` are those that the object has beside its arguments.
Value arguments_schema(const std::vector<VerbParam>& params, Value::Object members = {}) {
  Value schema = one("additionalProperties", false);
  std::vector<std::string> required;
  for (const VerbParam& param : params) {
    members.emplace_back(param.name, argument_schema(param));
    if (param.kind == Kind::NamedExpressions) {
      schema.set("additionalProperties", defined("expression"));
      if (!param.default_value) schema.set("minProperties", 1);
    } else if (!param.default_value) {
      required.push_back(param.name);
    }
  }
  if (!required.empty()) schema.set("required", required);
  return schema.set("properties", std::move(members));
}

Value step_schema(const Verb& verb) {
  const Value args = arguments_schema(verb.params);
  Value schema =
      one("properties", Value::Object{{"verb", one("description", verb.doc)}, {"args", args}});
  const bool needs_args = args.find("required") || args.find("minProperties");
  return needs_args ? schema.set("required", Value::List{"args"}) : schema;
}

Value rule_schema(const RuleType& rule) {
  return arguments_schema(rule.params, {{"rule", one("description", rule.doc)}});
}

// Makes `key` name an entry, which decides the rest of the object. With if and then, unlike oneOf,
// an editor reports faults against that entry alone.
template <class Entry>
Value with_choices(Value schema, const char* key, const Registry<Entry>& registry,
                   Value (*schema_of)(const Entry&)) {
  Value::List names;
  Value::List docs;
  Value::List branches;
  for (const Entry* entry : registry.all()) {
    names.emplace_back(entry->name);
    docs.emplace_back(entry->doc);
    const Value is_chosen =
        one("properties", one(key, one("const", entry->name))).set("required", Value::List{key});
    branches.push_back(one("if", is_chosen).set("then", schema_of(*entry)));
  }
  Value properties = schema.at("properties");
  properties.set(key, one("enum", std::move(names)).set("enumDescriptions", std::move(docs)));
  return schema.set("properties", std::move(properties)).set("allOf", std::move(branches));
}

}  // namespace

std::string plan_json_schema() {
  Value schema = parse_json(kFrame, {.python_dialect = true});
  Value definitions = schema.at("definitions");
  definitions.set("step", with_choices(definitions.at("step"), "verb", verbs(), step_schema));
  definitions.set("rule", with_choices(definitions.at("rule"), "rule", rule_types(), rule_schema));
  std::string text = to_json(schema.set("definitions", std::move(definitions)), 2);
  // Our own documents double a key's first "$", which JSON Schema's keywords cannot have.
  for (size_t at = 0; (at = text.find("\"$$", at)) != std::string::npos;) text.erase(++at, 1);
  return text + "\n";
}

}  // namespace isoplan
