// What only C++ can register. The tests share a process, so each has names of its own.
#include <atomic>
#include <thread>

#include <gtest/gtest.h>

#include "error_of.h"
#include "isoplan/plugins/activation.h"
#include "isoplan/plugins/formulas.h"

namespace isoplan {
namespace {

PluginInfo info(std::string name) { return {std::move(name), "1.0", ">=0"}; }

Function twice(std::string name) {
  return formula_function(std::move(name), {operand("x")}, expr("x * 2"));
}

Schema with_column(const char* name) { return Schema({{name, TypeId::Int64}}); }

TEST(Plugins, AFunctionThatNeedsAKernelIsRefusedWithAllItsPlugin) {
  Function primitive = twice("kernel.own");
  primitive.resolve = same_type;
  const Plugin plugin{.functions = {twice("kernel.fine"), primitive}};
  EXPECT_EQ(error_of([&] { register_plugin(info("kernel"), plugin); }).code, "bad_plugin");
  EXPECT_EQ(functions().find("kernel.fine"), nullptr);
  EXPECT_EQ(active_plugins().find("kernel"), nullptr);
}

TEST(Plugins, AnExpansionMayLookAtTypesAndDecline) {
  const auto expand = [](const Call& call) {
    return call.type(0).is_integer() ? std::optional(call[0] > 0) : std::nullopt;
  };
  register_plugin(
      info("typed"),
      {.functions = {{.name = "typed.positive", .params = {operand("x")}, .expand = expand}}});
  const auto preview = [](const char* text) {
    return dry_run(Plan().then("rows_filter", {expr(text)}), with_column("a"));
  };
  EXPECT_TRUE(preview("typed.positive(a)").is_valid());
  EXPECT_EQ(preview("typed.positive('a')").diagnostics.at(0).code, "bad_argument");
}

TEST(Plugins, ARuleThatChangesASchemaIsNamed) {
  const auto drop_columns = [](const ir::rules::Roots& roots, ir::rules::Context&) {
    if (!roots.front()->schema.find("doomed")) return roots;
    return ir::rules::Roots{ir::make_node(ir::Select{}, {roots.front()}, {})};
  };
  register_plugin(info("faulty"), {.rules = {{"drop_columns", drop_columns}}});
  const Diagnostic error = error_of([] { explain(Plan(), with_column("doomed")); });
  EXPECT_NE(error.message.find("drop_columns"), std::string::npos);
}

TEST(Plugins, ThreadsActivateAnOfferWhileOthersPlan) {
  static std::atomic<int> loads = 0;
  const auto load = [] {
    ++loads;
    return Plugin{.functions = {twice("offered.twice")}};
  };
  plugin_finders().add(
      {"test", [=] { return std::vector<PluginOffer>{{info("offered"), "package", load}}; }});
  EXPECT_FALSE(list_plugins().empty());
  EXPECT_EQ(loads, 0);

  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      activate_plugin("offered>=1");
      const Plan plan = Plan().then("derive", {{"b", expr("offered.twice(a)")}});
      EXPECT_NE(explain(plan, with_column("a")).text.find("a * 2"), std::string::npos);
    });
  }
}

}  // namespace
}  // namespace isoplan
