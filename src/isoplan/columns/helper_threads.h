#pragma once

#include <functional>

namespace isoplan {

// Starts the task at once on another thread, which is kept for later tasks: a new thread would
// begin with an empty heap, and pay for each page again. The task must not throw. `done` is called
// after it, when the thread is free again.
void run_on_helper(std::function<void()> task, std::function<void()> done);

}  // namespace isoplan
