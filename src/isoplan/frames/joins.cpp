#include "isoplan/frames/joins.h"

#include "isoplan/engine/faults.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

using How = ir::Join::How;

Names new_names(Pass& pass, size_t count) {
  Names names(count);
  for (std::string& name : names) name = pass.new_name();
  return names;
}

// Gives each column a name of its own. A sheet keeps one column even if the schema has none.
void rename(Rows& rows, const Names& names) {
  const Names old = rows.columns.empty() ? Names{rows.sheet.add_positions().name()} : rows.columns;
  rows.sheet.rename(old, names);
  if (!rows.columns.empty()) rows.columns = names;
}

Names names_for(const Rows& rows) {
  return new_names(rows.sheet.pass(), std::max<size_t>(rows.columns.size(), 1));
}

void require_unique(const ir::Node& node, size_t side, Rows& rows, const Names& names) {
  const Names keys = rows.keys(names);
  Term repeats = rows.sheet.spread(keys, "len", column(keys.front())) > whole(1);
  for (const std::string& key : keys) {
    if (!node.as<ir::Join>()->nulls_equal) repeats = repeats && !is_null(column(key));
  }
  rows.sheet.reject(repeats, [&](const Sheet& row) {
    Names values;
    for (size_t i = 0; i < keys.size(); ++i) {
      const Value value = row.first(column(rows.name_of(names[i])), rows.schema.at(names[i]).type);
      values.push_back(value.is_null() ? "null" : value.to_text());
    }
    Diagnostic fault = repeated_join_key(node, side);
    fault.value = join(values, ", ");
    return data_error(std::move(fault));
  });
  rows.sheet.need_every_row();
}

// From the sizes of groups, so that it costs no more than the inputs have rows.
JoinCounts count_matches(Sheet left, const Names& left_keys, Sheet right, const Names& right_keys,
                         bool nulls_equal) {
  const auto sizes = [](Sheet& sheet, const Names& keys) {
    const Measure size{sheet.pass().new_name(), "len", sheet.add(truth(true)).name()};
    sheet.group(keys, {size});
    sheet.hold();
    return column(size.name);
  };
  const Term lefts = sizes(left, left_keys);
  const Term rights = sizes(right, right_keys);
  Sheet matched = left;
  matched.join(right, left_keys.empty() ? "cross" : "inner", left_keys, right_keys, nulls_equal);
  matched.filter(lefts * rights > whole(0));
  matched.hold();
  JoinCounts counts{.left_matched = matched.total("sum", lefts),
                    .right_matched = matched.total("sum", rights),
                    .pairs = matched.total("sum", lefts * rights)};
  counts.left_unmatched = left.total("sum", lefts) - counts.left_matched;
  counts.right_unmatched = right.total("sum", rights) - counts.right_matched;
  return counts;
}

}  // namespace

Rows join_rows(const ir::Node& node, Rows left, Rows right, JoinCounts* counts) {
  const ir::Join& spec = *node.as<ir::Join>();
  // A left row then has one match at most, so the order of the right rows cannot show.
  const bool is_lookup = (spec.how == How::Inner || spec.how == How::Left) &&
                         !spec.right_keys.empty() &&
                         (spec.right_unique || right.differ_in(spec.right_keys));
  if (is_lookup) right.sheet.forget_order();
  rename(right, names_for(right));
  if (spec.right_unique) require_unique(node, 1, right, spec.right_keys);
  if (spec.left_unique) require_unique(node, 0, left, spec.left_keys);
  Names left_keys = left.keys(spec.left_keys);
  Names right_keys = right.keys(spec.right_keys);
  // Libraries take a column as a key only once.
  for (auto [keys, sheet] : {std::pair(&left_keys, &left.sheet), {&right_keys, &right.sheet}}) {
    for (auto key = keys->begin(); key != keys->end(); ++key) {
      if (std::find(keys->begin(), key, *key) != key)
        *key = sheet->add(op("coalesce", {column(*key), column(*key)})).name();
    }
  }
  if (counts) {
    left.sheet.hold();
    right.sheet.hold();
    *counts = count_matches(left.sheet, left_keys, right.sheet, right_keys, spec.nulls_equal);
  }

  Sheet& sheet = left.sheet;
  if (spec.how == How::Right || spec.how == How::Full) {
    const Term left_rows = sheet.add_positions();
    const Term right_rows = right.sheet.add_positions();
    sheet.join(right.sheet, "full", left_keys, right_keys, spec.nulls_equal);
    if (spec.how == How::Right) sheet.filter(!is_null(right_rows));
    sheet.sort({{left_rows.name()}, {right_rows.name()}});
    sheet.count_rows_from(node.origin.step);
  } else if (is_lookup) {
    sheet.join_loosely(right.sheet, spec.how == How::Left ? "left" : "inner", left_keys, right_keys,
                       spec.nulls_equal);
  } else {
    constexpr const char* kNames[] = {"inner", "left", "", "", "semi", "anti", "cross"};
    sheet.join(right.sheet, kNames[static_cast<size_t>(spec.how)], left_keys, right_keys,
               spec.nulls_equal);
  }
  if (!is_lookup) left.unique.reset();
  left.complete.clear();
  if (spec.how != How::Semi && spec.how != How::Anti)
    left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
  return left;
}

Rows concatenate(std::vector<Rows> parts) {
  const Names names = names_for(parts.front());
  std::vector<Sheet> others;
  for (Rows& part : parts) {
    rename(part, names);
    if (&part != &parts.front()) others.push_back(part.sheet);
  }
  parts.front().sheet.apply("concat", {}, others);
  return {parts.front().sheet, parts.front().schema, parts.front().columns};
}

}  // namespace isoplan::frames
