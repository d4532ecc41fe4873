#pragma once

#include "isoplan/native/kernels/kernel.h"

// What the logic, numeric, cast and nested kernels share, and the parts of those families.
namespace isoplan::native {

inline const Type& operand_type(const Expr& call, size_t index = 0) {
  return call.args()[index].type();
}

inline bool is_literal(const Expr& call, size_t index) {
  return call.args()[index].is(Expr::Kind::Literal);
}

// A factory for a kernel that is the same for every call.
inline KernelFactory fixed_kernel(void (*run)(KernelCall&)) {
  return [run](const Expr&) { return Kernel{run}; };
}

// As map_rows_checked, one row at a time: for operations that have no vector instructions.
template <class Out, class... In, class Op>
void map_each_checked(KernelCall& call, Op op) {
  Out* __restrict out = call.allocate_result<Out>();
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    [&, rows = call.rows](const In*... in) {
      for (size_t row = 0; row < rows; ++row) {
        if (!op(in[row]..., out[row])) [[unlikely]] {
          call.reject(row);
        }
      }
    }(call.operand<In>(Index)...);
  }(std::index_sequence_for<In...>{});
}

// Vectorizes `uint64_t op(operands[row]..., Out& result)`, which gives other than zero when it
// cannot vouch for its result. Returns whether it vouched for all rows.
template <class Out, class... In, class Op>
bool try_map_rows(KernelCall& call, Op op) {
  Out* out = call.allocate_result<Out>();
  return over_operands<In...>(call, [=](size_t row, const In&... in) -> uint64_t {
           return op(in..., out[row]);
         }) == 0;
}

// Other than zero unless -2^Bits <= number < 2^Bits.
template <int Bits>
uint64_t beyond(uint64_t number) {
  return (number + (uint64_t{1} << Bits)) >> (Bits + 1);
}

template <int Bits>
uint64_t beyond(const Word128& number) {
  return beyond<Bits>(number.low) | (number.high + (number.low >> 63));
}

void add_lookup_kernels(KernelTable& table);
void add_arithmetic_kernels(KernelTable& table);
void add_elementary_kernels(KernelTable& table);
void add_random_kernels(KernelTable& table);

}  // namespace isoplan::native
