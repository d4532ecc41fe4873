#pragma once

#include "isoplan/frames/sheet.h"

namespace isoplan::frames {

// What a statistic needs of a run of rows. All its parts are null if the run has no value.
using Summary = std::vector<Term>;

// `var`, `std` and `corr` from summaries that can be merged, as Chan, Golub and LeVeque give them.
class Moments {
 public:
  Moments(Sheet& sheet, std::vector<Term> operands)
      : sheet_(sheet), operands_(std::move(operands)) {}

  Summary of_row() const;
  Summary merge(const Summary& a, const Summary& b) const;
  Term result(const Expr& call, const Summary& summary) const;

 private:
  Sheet& sheet_;
  std::vector<Term> operands_;
};

}  // namespace isoplan::frames
