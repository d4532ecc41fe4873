#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "isoplan/expr/expr.h"
#include "isoplan/native/kernels/row_loop.h"

namespace isoplan::native {

// One scalar function at work on the rows of one morsel.
//
// The pipeline deals with selections, constants and dictionaries, so operands arrive flat, with
// `rows` entries. A kernel computes every row, null or not, and never throws for a bad value: the
// row may be in a `when` branch that is not taken.
struct KernelCall {
  std::span<const Vector> operands;
  size_t rows;
  Arena& arena;
  // Unless the function sees nulls, `valid` starts as the rows where no operand is null.
  Vector result;
  // Rows that were rejected; absent when there are none.
  Bool* rejected = nullptr;

  template <class T>
  const T* operand(size_t index) const {
    return operands[index].as<T>();
  }
  template <class T>
  T* allocate_result() {
    T* values = sizeof(T) == sizeof(uint64_t) && offered
                    ? static_cast<T*>(std::exchange(offered, nullptr))
                    : arena.allocate<T>(rows);
    result.values = values;
    return values;
  }

  // Makes a row of the result null.
  void set_null(size_t row);
  void set_null_unless(const Bool* keep);
  // Marks a bad value, unless the row is null anyway. It is null, or an error if the call is
  // strict.
  void reject(size_t row);
  void reject_unless(const Bool* good);

  Bool* own_valid = nullptr;  // result.valid, once this call has its own copy.
  // Room for a result of 8-byte entries: memory that is still in cache, or its final place.
  void* offered = nullptr;
};

struct Kernel {
  // Called from several threads at once.
  std::function<void(KernelCall&)> run;
  // For a fallible kernel: the code, message and suggestion for a rejected row. The pipeline adds
  // step, column, row and operand values.
  Diagnostic failure;
  // Asks for large morsels, for a kernel with a high cost for each call.
  size_t preferred_rows = 0;
  // Operands may arrive as dictionaries. Otherwise the pipeline flattens them, or runs the kernel
  // on the entries of the only one that varies.
  bool takes_dictionaries = false;
};

// Prepares a kernel for a bound call: its types, options and literal operands are known here, so
// this is where a pattern or format is compiled. Literal operands still arrive as vectors too.
using KernelFactory = std::function<Kernel(const Expr& call)>;
using KernelTable = std::unordered_map<std::string, KernelFactory>;

void add_logic_kernels(KernelTable& table);
void add_numeric_kernels(KernelTable& table);
void add_cast_kernels(KernelTable& table);
void add_text_kernels(KernelTable& table);
void add_temporal_kernels(KernelTable& table);
void add_nested_kernels(KernelTable& table);

const KernelTable& kernel_table();

// over_rows for the first operands of a call.
template <class... In, class Body>
uint64_t over_operands(const KernelCall& call, Body body) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return over_rows(call.rows, body, Entries<In>(call.operands[Index])...);
  }(std::index_sequence_for<In...>{});
}

// result[row] = op(operands[row]...), vectorized. For short, branch-free operations.
template <class Out, class... In, class Op>
void map_rows(KernelCall& call, Op op) {
  over_operands<In...>(call, [op, out = call.allocate_result<Out>()](size_t row, const In&... in) {
    out[row] = op(in...);
    return uint64_t{0};
  });
}

// The same for `bool op(operands[row]..., Out& result)`, where false rejects the row.
template <class Out, class... In, class Op>
void map_rows_checked(KernelCall& call, Op op) {
  Out* out = call.allocate_result<Out>();
  Bool* good = call.arena.allocate<Bool>(call.rows);
  over_operands<In...>(call, [=](size_t row, const In&... in) {
    good[row] = op(in..., out[row]);
    return uint64_t{0};
  });
  call.reject_unless(good);
}

}  // namespace isoplan::native
