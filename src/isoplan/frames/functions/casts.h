#pragma once

#include "isoplan/frames/functions/formula.h"

// The parts of `cast`. Those that take a formula give null for a bad value.
namespace isoplan::frames {

struct Converted {
  Term value;
  MaybeTerm bad;  // Where a strict cast fails. The value there means nothing.
};

Converted convert(Sheet& sheet, const Term& value, const Type& from, const Type& to,
                  bool strict = false);

// These reject bad values instead.
Term cast_nested(Formula& f);
Term text_to_time(Formula& f);

Term text_to_decimal(Formula& f, const Term& characters, const Type& to);
Term decimal_to_text(Formula& f);
Term float_to_text(Formula& f);
Term time_to_text(Formula& f);
Term print_time(Formula& f);  // In the format of the call.

// What each group of a pattern takes when it matches the whole text, blanks around it aside. Null
// stands for an empty group, and for no match.
std::vector<Term> match_groups(Formula& f, const Term& characters, std::string_view pattern);

}  // namespace isoplan::frames
