#pragma once

#include <map>
#include <unordered_map>

#include "isoplan/sql/text/scope.h"
#include "isoplan/sql/translation/tasks.h"

namespace isoplan::sql {

struct Site {
  Fault fault;
  std::vector<Sql> shown;
};

// Where an expression meets a bad value.
struct Trouble {
  Sql condition;  // Empty if it never does.
  Sql site;       // The number of the first site that does; only under Faults::Count.
};

// For some columns, an earlier one that gives a filter the same answer. With that, the database
// may need no more than an index or statistics.
struct Twins {
  std::map<Sql, Sql> compared;  // With a constant: the value before it was checked for misfits.
  std::map<Sql, Sql> nulls;     // What it was computed from, if that is null in the same rows.
};

// Writes bound scalar expressions.
//
// A value is computed for all rows, whichever branch they take, and is null where it is bad; only
// its Trouble depends on the branch. So it may be computed early, and the engine may move it.
class ExpressionWriter {
 public:
  // Errors count only in the rows where `alive` is true, if there is one.
  ExpressionWriter(Scope& scope, const Schema& schema, const std::vector<Sql>& columns,
                   Faults faults, Sql alive, const ir::Origin& origin);

  // `target` is the column that an error names if the expression reads none.
  Sql write(const Expr& expr, std::string_view target = {});
  // A value from elsewhere, which is bad where the condition is true.
  Sql checked(const Sql& value, const Type& type, const Sql& condition, Site site);

  void prefer(const Twins& twins) { twins_ = &twins; }

  bool can_raise() const { return can_raise_; }
  // Under Faults::Count: what was not raised.
  const std::vector<Site>& sites() const { return sites_; }
  Trouble trouble() { return first_of(troubles_); }

 private:
  struct Term {
    Sql value;
    Trouble trouble;
  };

  bool survey(const Expr& expr);
  Term term(const Expr& expr, bool is_guarded);
  Term call_term(const Expr& call, bool is_guarded);
  std::vector<Term> operand_terms(const Expr& call, bool is_guarded);
  Trouble branch_trouble(std::vector<Term>& operands);
  Site site_of(const Expr& call, const std::vector<Sql>& operands) const;
  Trouble add_site(Site site, const Sql& condition);
  Trouble first_of(std::vector<Trouble> troubles);
  Sql conclude(Term term, const Type& type, size_t first_site);

  struct Survey {
    int uses = 0;
    bool may_raise = false;
  };

  Scope& scope_;
  const Schema& schema_;
  const std::vector<Sql>& columns_;
  Faults faults_;
  Sql alive_;
  const ir::Origin& origin_;
  const Twins* twins_ = nullptr;
  std::string_view target_;
  bool can_raise_ = false;
  std::unordered_map<Expr, Survey, ExprHash, ExprSame> surveys_;
  std::unordered_map<Expr, Term, ExprHash, ExprSame> terms_[2];  // By whether they are guarded.
  std::vector<Site> sites_;
  std::vector<Trouble> troubles_;
};

Diagnostic at_step(Diagnostic diagnostic, const ir::Origin& origin);
// An expression that raises the message where the condition is true, and is else the value.
Sql raise_where(Scope& scope, const Sql& condition, const Diagnostic& message, const Sql& value,
                const Type& type);

}  // namespace isoplan::sql
