#pragma once

#include "isoplan/native/kernels/parts.h"

// Each function converts the call's only operand into its result, and rejects the bad values.
namespace isoplan::native {

void cast_number(KernelCall& call, const Type& from, const Type& to);  // Booleans too.
void cast_from_text(KernelCall& call, const Type& to);
void cast_to_text(KernelCall& call, const Type& from);
void cast_temporal(KernelCall& call, const Type& from, const Type& to);
void multiply_ticks(KernelCall& call, int64_t factor);

// The text of a number at a decimal's scale, rounded half to even. False if it does not fit.
bool text_to_decimal(std::string_view text, const Type& decimal, Int128& out);

// Makes the result so far the operand of the next conversion.
class Stage {
 public:
  explicit Stage(KernelCall& call) : call_(call), operands_(call.operands), input_(call.result) {
    call.operands = {&input_, 1};
  }
  ~Stage() { call_.operands = operands_; }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

 private:
  KernelCall& call_;
  std::span<const Vector> operands_;
  Vector input_;
};

}  // namespace isoplan::native
