#pragma once

#include "isoplan/native/kernels/kernel.h"

// The files that add_temporal_kernels draws on.
namespace isoplan::native {

void add_calendar_step_kernels(KernelTable& table);
void add_time_parsing_kernels(KernelTable& table);
void add_time_printing_kernels(KernelTable& table);

// The failure of a kernel whose result does not fit its type.
Diagnostic time_out_of_range();

// Sets the result to the first operand as a cast writes it.
void print_iso_dates(KernelCall& call);

}  // namespace isoplan::native
